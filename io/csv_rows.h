#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

struct CsvRow {
  int64_t line = 0;  ///< Where it starts, from 1.
  /// Without the quotes and spaces around them. Quotes inside are still doubled.
  std::vector<std::string_view> cells;

  /// The empty cells before the first that holds something, and the cells up to the last that does.
  size_t indent() const;
  size_t width() const;
};

/// Cuts decoded text into rows. A copy goes on from the same place by itself.
class CsvRows {
 public:
  CsvRows(std::string_view text, int64_t line, char separator)
      : rest_(text), line_(line), separator_(separator) {}

  /// Refills `row` with the next one that holds anything, or returns false at the end.
  bool next(CsvRow& row);

  /// Makes a line of just `""` a row. That is how a table of one column has an empty cell.
  void keep_quoted_blanks() { keeps_quoted_blanks_ = true; }

 private:
  std::string_view take_cell();
  size_t cell_end(size_t from) const;

  std::string_view rest_;
  int64_t line_;
  char separator_;
  bool keeps_quoted_blanks_ = false;
};

/// Without the spaces around it, the no-break and zero-width ones too.
std::string_view trimmed(std::string_view text);

}  // namespace weft::detail
