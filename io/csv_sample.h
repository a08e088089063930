// The first rows of a CSV file as one separator cuts them. The layout is judged by these, and
// every later row must then fit it.
#pragma once

#include <weft/io/csv.h>
#include <weft/io/csv_rows.h>

#include <span>

namespace weft::detail {

constexpr size_t kSampleRows = 1000;
/// Long rows end a sample early, but this many follow, since a header alone may be that long.
constexpr size_t kRowsPastSampleSize = 10;

struct CsvSample {
  std::vector<CsvRow> rows;
  size_t titles = 0;  ///< The rows above the table.
  bool has_header = false;
  bool has_row_names = false;  ///< As R writes them: a first column that the header leaves out.
  size_t usual_width = 0;
  size_t indent = 0;  ///< The columns to the left of the first of `names`: empty, or row names.
  std::vector<std::string> names;

  std::span<const CsvRow> table() const { return std::span(rows).subspan(titles); }
  std::span<const CsvRow> data() const { return table().subspan(has_header ? 1 : 0); }
  size_t width() const { return indent + names.size(); }
  bool fits(const CsvRow& row) const {
    return row.cells.size() >= width() && row.width() <= width();
  }
};

CsvSample take_sample(CsvRows rows, const CsvOptions& options);

/// Whether the row is a remark that starts with "# ".
bool is_comment(const CsvRow& row);

int64_t numbers_in(const CsvRow& row);

}  // namespace weft::detail
