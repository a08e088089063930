// Finds the table in a CSV file: its separator, its header, and the titles above it.
#pragma once

#include <weft/io/csv.h>
#include <weft/io/csv_rows.h>

namespace weft::detail {

struct CsvLayout {
  char separator;
  CsvRows rows;        ///< Its next row is the first of the data.
  int64_t first_line;  ///< Of the header, or else of the data.
  bool has_header;
  size_t indent;  ///< The empty columns to the left of the table.
  std::vector<std::string> names;
};

CsvLayout find_layout(std::string_view text, const CsvOptions& options);

/// Whether the row is a remark that starts with "# ".
bool is_comment(const CsvRow& row);

}  // namespace weft::detail
