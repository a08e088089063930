#include <weft/io/csv.h>
#include <weft/io/csv_layout.h>
#include <weft/io/csv_notes.h>
#include <weft/io/csv_numbers.h>
#include <weft/io/csv_separator.h>
#include <weft/io/input_file.h>
#include <weft/io/text_encoding.h>

#include <cmath>
#include <set>

namespace weft {

using detail::CsvRow;
using detail::excerpt;
using detail::fail;
using detail::parse_number;

namespace {

void require_valid(const CsvOptions& options) {
  const std::string_view allowed = ",;:| \t!#$%&*/=?@\\^_~";
  if (options.separator && allowed.find(*options.separator) == std::string_view::npos) {
    fail("the option separator cannot be {}", excerpt({&*options.separator, 1}));
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail("the option decimal is '.' or ',', not {}", excerpt({&*options.decimal, 1}));
  }
  if (options.skip_lines < 0) fail("the option skip_lines cannot be {}", options.skip_lines);
  if (options.dtype != DType::f32 && options.dtype != DType::f64) {
    fail("the option dtype is f32 or f64, not {}; astype() converts the values", options.dtype);
  }
}

struct Cell {
  std::string_view text;
  int64_t line;
  size_t column;  ///< In the file, from 0.
};

class TableReader {
 public:
  TableReader(std::string_view text, const CsvOptions& options)
      : options_(options), layout_(detail::find_layout(text, options)) {
    const std::set<std::string> ignored(options.ignore_columns.begin(),
                                        options.ignore_columns.end());
    std::set<std::string> unknown = ignored;
    for (size_t at = 0; at < sample_.names.size(); ++at) {
      unknown.erase(sample_.names[at]);
      if (!ignored.contains(sample_.names[at])) columns_.push_back(sample_.indent + at);
    }
    if (!unknown.empty()) {
      // A header alone does not show its separator.
      if (sample_.data().empty()) fail_without_rows();
      fail("the option ignore_columns has {}, which is none of {}; the separator is {}",
           excerpt(*unknown.begin()), excerpt(fmt::to_string(fmt::join(sample_.names, ", "))),
           separator_text());
    }
    if (columns_.empty()) fail("the option ignore_columns leaves no column");
  }

  CsvTable read() {
    decimal_ = options_.decimal ? *options_.decimal : detect_decimal();
    std::vector<double> values;
    detail::CsvNotes notes(layout_, columns_);
    detail::CsvRows rows = layout_.rows;
    rows.take_skipped();
    for (CsvRow row; next_row(rows, row);) {
      const bool is_first = values.empty();
      for (const size_t column : columns_) {
        values.push_back(value_of({row.cells[column], row.line, column}, is_first));
      }
      notes.see(row);
    }
    if (values.empty()) fail_without_rows();
    const Shape shape{values.size() / columns_.size(), columns_.size()};
    CsvTable table{Tensor::borrow(shape, values).astype(options_.dtype), {}};
    for (const size_t column : columns_) table.columns.push_back(name_of(column));
    table.notes = notes.finish(values, rows.take_skipped(), options_);
    return table;
  }

 private:
  bool next_row(detail::CsvRows& rows, CsvRow& row) const {
    while (rows.next(row)) {
      if (detail::is_comment(row) && columns_[0] == 0) continue;
      require_fit(row);
      return true;
    }
    return false;
  }

  // Visits the wanted cells row by row, for as long as `visit` returns true.
  template <class Visit>
  void for_cells(const Visit& visit) const {
    detail::CsvRows rows = layout_.rows;
    for (CsvRow row; next_row(rows, row);) {
      for (const size_t column : columns_) {
        if (!visit(Cell{row.cells[column], row.line, column})) return;
      }
    }
  }

  void require_fit(const CsvRow& row) const {
    const size_t width = sample_.width();
    if (row.indent() < sample_.indent && !sample_.has_row_names) {
      fail("line {}, column {}: {} is to the left of the table", row.line, row.indent() + 1,
           excerpt(row.cells[row.indent()]));
    }
    if (sample_.fits(row)) return;
    const size_t count = row.width() > width ? row.width() : row.cells.size();
    fail(
        "line {}, column {}: the row's length is {}, but {} in line {}, where the table starts; "
        "the separator is {} (see the options separator and skip_lines)",
        row.line, std::min(count, width) + 1, count, width, layout_.first_line(), separator_text());
  }

  // The first number that only one mark explains decides for the whole file.
  char detect_decimal() {
    std::optional<Cell> doubtful;
    char decimal = '.';
    for_cells([&](const Cell& cell) {
      const std::optional<double> with_point = parse_number(cell.text, '.');
      const std::optional<double> with_comma = parse_number(cell.text, ',');
      if (with_point == with_comma) return true;
      // Where commas separate the cells, a bare 1.234 is never a thousand.
      const bool is_plain =
          layout_.rows.separator() == ',' && cell.text.find(',') == cell.text.npos;
      if (with_point && with_comma && !is_plain) {
        if (!doubtful) doubtful = cell;
        return true;
      }
      decimal = with_point ? '.' : ',';
      witness_ = cell;
      return false;
    });
    if (doubtful && !witness_) {
      fail_at(*doubtful,
              fmt::format("may be {} or {}; the option decimal settles it: '.' or ','",
                          *parse_number(doubtful->text, '.'), *parse_number(doubtful->text, ',')));
    }
    return decimal;
  }

  double value_of(const Cell& cell, bool in_first_row) const {
    if (const std::optional<double> value = parse_number(cell.text, decimal_)) {
      if (options_.dtype == DType::f32 && std::abs(*value) > std::numeric_limits<float>::max() &&
          std::isinf(static_cast<float>(*value))) {
        fail_at(cell, "is too large for f32; the option dtype can be f64");
      }
      return *value;
    }
    if (const std::optional<bool> truth = detail::parse_boolean(cell.text)) return *truth ? 1 : 0;
    if (detail::is_missing(cell.text)) {
      if (options_.missing) return *options_.missing;
      fail_at(cell, "holds no value; the option missing gives such cells one");
    }
    if (detail::is_number(cell.text)) {
      const std::string reason =
          witness_ ? fmt::format("{} in line {}", excerpt(witness_->text), witness_->line)
                   : "the option decimal";
      fail_at(cell,
              fmt::format("is not a number with the decimal mark '{}' of {}", decimal_, reason));
    }
    const char* form = detail::starts_like_number(cell.text)
                           ? " such as -1234.5, with no unit and in the range of f64"
                           : "";
    const std::string start =
        in_first_row
            ? fmt::format(
                  ", and skip_lines and header say where the table starts; the separator is {}",
                  separator_text())
            : "";
    fail_at(cell, fmt::format("is not a number{}; the option ignore_columns leaves out a column{}",
                              form, start));
  }

  std::string separator_text() const { return detail::separator_text(layout_.rows.separator()); }

  const std::string& name_of(size_t column) const { return sample_.names[column - sample_.indent]; }

  [[noreturn]] void fail_without_rows() const {
    fail("it has no rows of numbers after line {}", layout_.first_line());
  }

  [[noreturn]] void fail_at(const Cell& cell, std::string_view fault) const {
    fail("line {}, column {}{}: {} {}", cell.line, cell.column + 1,
         sample_.has_header ? fmt::format(" ({})", excerpt(name_of(cell.column))) : "",
         cell.text.empty() ? "the cell" : excerpt(cell.text), fault);
  }

  const CsvOptions& options_;
  detail::CsvLayout layout_;
  const detail::CsvSample& sample_ = layout_.sample;
  std::vector<size_t> columns_;
  char decimal_ = '.';
  std::optional<Cell> witness_;  ///< The cell that showed which decimal mark the file has.
};

}  // namespace

CsvTable load_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return detail::with_file("load_csv", path, [&] {
    require_valid(options);
    detail::InputFile file(path, detail::FileFormat::csv);
    const std::string text = detail::decode_text(file.read_text(file.bytes_left(), "the text"));
    return TableReader(text, options).read();
  });
}

}  // namespace weft
