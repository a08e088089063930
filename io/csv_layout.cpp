#include <weft/io/csv_layout.h>
#include <weft/io/csv_numbers.h>
#include <weft/io/csv_separator.h>
#include <weft/io/file_errors.h>

namespace weft::detail {
namespace {

// pandas names columns 0, 1, 2, ... unless it is told otherwise.
void require_no_counting_header(std::span<const CsvRow> table) {
  const CsvRow& first = table[0];
  if (table.size() < 2 || first.width() < 2) return;
  for (size_t column = first.indent(); column < first.width(); ++column) {
    if (first.cells[column] != std::to_string(column - first.indent())) return;
  }
  const auto has_fraction = [](std::string_view cell) {
    return cell.find_first_of(".,") != std::string_view::npos;
  };
  if (std::ranges::none_of(table[1].cells, has_fraction)) return;
  fail("line {}, column 1: 0, 1, ... may be names or values; the option header settles it",
       first.line);
}

// "1,5" may be two cells or one number, and so may "1 500".
void require_true_columns(std::span<const CsvRow> data, char separator) {
  if (separator != ',' && separator != ' ') return;
  // As it stands in the file, where quotes or a space after a comma would tell.
  const auto text_of = [](const CsvRow& row) {
    const std::string_view last = row.cells[row.width() - 1];
    return std::string_view(row.cells[0].data(), last.data() + last.size());
  };
  const auto split = std::ranges::find_if(data, [](const CsvRow& row) { return row.width() > 1; });
  if (split == data.end() || !std::ranges::all_of(data, is_number, text_of)) return;
  fail(
      "line {}, column 1: {} may be one number or several; the option separator settles it: "
      "';' for one, '{}' for several",
      split->line, excerpt(text_of(*split)), separator);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// Excel's way to name the separator, in a first line such as "sep=;".
std::optional<char> declared_separator(std::string_view text) {
  std::string_view line = take_line(text);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with("sep=") || line.size() < 5) return std::nullopt;
  return line[4];
}

}  // namespace

CsvLayout find_layout(std::string_view text, const CsvOptions& options) {
  int64_t line = 1;
  for (; line <= options.skip_lines && !text.empty(); ++line) take_line(text);
  const std::optional<char> declared = declared_separator(text);
  if (declared) {
    take_line(text);
    ++line;
  }
  const std::optional<char> given = options.separator ? options.separator : declared;
  const auto [separator, rival] = given ? SeparatorGuess{*given} : detect_separator(text, options);

  CsvRows rows(text, line, separator);
  CsvSample sample = take_sample(rows, options);
  const std::span<const CsvRow> table = sample.table();
  if (table.empty()) fail("it has no rows of numbers");
  if (!options.header) require_no_counting_header(table);
  if (!given && !(options.decimal == '.' && separator == ',') && !sample.has_row_names &&
      !(sample.has_header && table[0].width() > 1)) {
    require_true_columns(sample.data(), separator);
  }

  CsvRow skipped;
  for (size_t count = sample.titles + (sample.has_header ? 1 : 0); count > 0; --count) {
    rows.next(skipped);
  }
  if (sample.width() == 1) rows.keep_quoted_blanks();
  return {std::move(sample), rows, rival};
}

}  // namespace weft::detail
