#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::detail {

struct CsvRow {
  int64_t line = 0;  ///< Where it starts, from 1.
  /// Without the quotes and spaces around them. Quotes inside are still doubled.
  std::vector<std::string_view> cells;
  size_t quoted_cells = 0;
  bool starts_quoted = false;

  /// The empty cells before the first that holds something, and the cells up to the last that does.
  size_t indent() const;
  size_t width() const;
};

/// Rows of one kind, and where the first of them is.
struct RowTally {
  int64_t count = 0;
  int64_t first_line = 0;

  void add(int64_t line) {
    if (count++ == 0) first_line = line;
  }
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

  char separator() const { return separator_; }
  size_t bytes_left() const { return rest_.size(); }

  struct Skipped {
    RowTally empty_rows;   ///< They have separators.
    RowTally blank_lines;  ///< Only those that a row follows.
  };
  /// What `next` has passed over since the last call of this.
  Skipped take_skipped() { return std::exchange(skipped_, {}); }

 private:
  std::string_view take_cell(CsvRow& row);
  size_t cell_end(size_t from) const;

  std::string_view rest_;
  int64_t line_;
  char separator_;
  bool keeps_quoted_blanks_ = false;
  Skipped skipped_;
};

/// Without the spaces around it, the no-break and zero-width ones too.
std::string_view trimmed(std::string_view text);

}  // namespace weft::detail
