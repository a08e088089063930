// Says where a CSV file could have been meant otherwise than it was read.
#pragma once

#include <weft/io/csv_layout.h>

namespace weft::detail {

class CsvNotes {
 public:
  /// `columns` are those that are read, from 0 and in order.
  CsvNotes(const CsvLayout& layout, const std::vector<size_t>& columns);

  /// For each row of the data.
  void see(const CsvRow& row);
  /// `values` are those of all rows seen, and `skipped` is what lay among and after them.
  std::vector<std::string> finish(std::span<const double> values, const CsvRows::Skipped& skipped,
                                  const CsvOptions& options) const;

 private:
  bool first_row_may_be_names() const;
  bool last_row_is_sum(std::span<const double> values) const;

  const CsvLayout& layout_;
  const std::vector<size_t>& columns_;
  std::vector<size_t> label_columns_;
  RowTally totals_;
  std::string_view first_total_label_;
  int64_t last_line_ = 0;
  std::string_view last_summary_label_;
  bool last_is_total_ = false;
};

}  // namespace weft::detail
