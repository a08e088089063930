#include <weft/io/csv_layout.h>
#include <weft/io/csv_numbers.h>
#include <weft/io/file_errors.h>

#include <map>
#include <span>

namespace weft::detail {
namespace {

// The layout is judged by the start of the file. Every later row must then fit it.
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleCells = 200'000;
constexpr size_t kSampleBytes = 1 << 20;
constexpr size_t kLeastSampleRows = 10;

// Of those that explain a file equally well, the first is taken.
constexpr std::string_view kSeparators = ";\t| ,";

using Sample = std::vector<CsvRow>;

Sample sample_of(CsvRows rows) {
  Sample sample;
  size_t cells = 0;
  CsvRow row;
  while (sample.size() < (cells < kSampleCells ? kSampleRows : kLeastSampleRows) &&
         rows.next(row)) {
    cells += row.cells.size();
    sample.push_back(row);
  }
  return sample;
}

int64_t numbers_in(const CsvRow& row) { return std::ranges::count_if(row.cells, is_number); }

int64_t texts_in(const CsvRow& row) {
  return std::ssize(row.cells) - numbers_in(row) - std::ranges::count_if(row.cells, is_missing);
}

// A row of mistyped numbers must not pass for names, or it would be lost without a word.
bool can_be_names(const CsvRow& row) {
  return numbers_in(row) == 0 && std::ranges::any_of(row.cells, [](std::string_view cell) {
           return !is_missing(cell) && !starts_like_number(cell);
         });
}

// The separator that yields the most numbers, and then the least other text.
char detect_separator(std::string_view text, std::optional<char> decimal) {
  text = text.substr(0, text.find('\n', kSampleBytes));
  std::optional<std::pair<int64_t, int64_t>> best_score;
  char best = ',';
  for (const char separator : kSeparators) {
    std::pair<int64_t, int64_t> score;
    CsvRows rows(text, 1, separator);
    CsvRow row;
    for (size_t count = 0; count < kSampleRows && rows.next(row); ++count) {
      const int64_t texts = texts_in(row);
      // Spaces also part the words of titles and the digits of amounts.
      if (separator != ' ' || texts == 0) score.first += numbers_in(row);
      score.second -= texts;
    }
    if (best_score && score <= *best_score) continue;
    best_score = score;
    best = separator;
  }
  // With decimal commas, a comma can separate only cells that are quoted.
  return best == ',' && decimal == ',' && text.find('"') == std::string_view::npos ? ';' : best;
}

// The commonest width among the rows that have a number, or among all if none has.
size_t usual_width(const Sample& sample) {
  std::map<size_t, std::pair<int64_t, int64_t>> counts;
  for (const CsvRow& row : sample) {
    if (is_comment(row)) continue;
    auto& [with_numbers, in_all] = counts[row.width()];
    with_numbers += numbers_in(row) > 0 ? 1 : 0;
    in_all += 1;
  }
  if (counts.empty()) return 0;
  const auto count_then_width = [](const auto& entry) {
    return std::pair(entry.second, entry.first);
  };
  return std::ranges::max_element(counts, {}, count_then_width)->first;
}

// Rows that start with text are titles if the table's header follows them. Without a header only
// lone cells and comments are, since any other row might be a damaged part of the table.
size_t count_titles(const Sample& sample, size_t width, std::optional<bool> header) {
  const auto is_names = [&](size_t at) {
    return at < sample.size() && sample[at].width() >= width &&
           header.value_or(can_be_names(sample[at]));
  };
  size_t sure_titles = 0;
  for (size_t at = 0; at < sample.size(); ++at) {
    const CsvRow& row = sample[at];
    const std::string_view start = row.cells[row.indent()];
    const bool next_is_names = is_names(at + 1) && can_be_names(sample[at + 1]);
    const bool stands_apart = next_is_names && sample[at + 1].line > row.line + 1;
    const bool is_title_of_next =
        next_is_names && (is_comment(row) || (stands_apart && !is_number(start)));
    if (is_names(at) && !is_title_of_next && (!is_comment(row) || row.width() == width)) return at;
    const bool is_table = row.width() == width && !is_comment(row) && !is_title_of_next;
    if (is_table || is_number(start) || is_missing(start)) break;
    const bool is_lone = row.width() == row.indent() + 1 && !starts_like_number(start);
    if (sure_titles == at && (is_lone || is_comment(row))) ++sure_titles;
  }
  return sure_titles;
}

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

std::string name_from(std::string_view cell) {
  std::string name;
  for (size_t at = 0; at < cell.size(); ++at) {
    name += cell[at];
    if (cell.substr(at).starts_with("\"\"")) ++at;
  }
  return name;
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

bool is_comment(const CsvRow& row) {
  return row.cells[0].starts_with("# ") || (row.cells[0] == "#" && numbers_in(row) == 0);
}

CsvLayout find_layout(std::string_view text, const CsvOptions& options) {
  int64_t line = 1;
  for (; line <= options.skip_lines && !text.empty(); ++line) take_line(text);
  const std::optional<char> declared = declared_separator(text);
  if (declared) {
    take_line(text);
    ++line;
  }
  const std::optional<char> given = options.separator ? options.separator : declared;
  const char separator = given ? *given : detect_separator(text, options.decimal);

  CsvRows rows(text, line, separator);
  const Sample sample = sample_of(rows);
  size_t width = usual_width(sample);
  const size_t titles = count_titles(sample, width, options.header);
  const std::span<const CsvRow> table = std::span(sample).subspan(titles);
  if (table.empty()) fail("it has no rows of numbers");
  const CsvRow& first = table[0];
  const bool has_header = options.header.value_or(can_be_names(first));
  if (!options.header) require_no_counting_header(table);
  if (!given && !(options.decimal == '.' && separator == ',') &&
      !(has_header && first.width() > 1)) {
    require_true_columns(table.subspan(has_header ? 1 : 0), separator);
  }

  // Empty cells at the end of the first row are columns only if the data fills them.
  width = std::clamp(width, first.width(), first.cells.size());
  const size_t indent = std::ranges::min(table, {}, &CsvRow::indent).indent();
  std::vector<std::string> names;
  for (size_t column = indent; column < width; ++column) {
    const bool is_named = has_header && !first.cells[column].empty();
    names.push_back(is_named ? name_from(first.cells[column]) : std::to_string(column + 1));
  }
  CsvRow skipped;
  for (size_t count = titles + (has_header ? 1 : 0); count > 0; --count) rows.next(skipped);
  if (width == 1) rows.keep_quoted_blanks();
  return {separator, rows, first.line, has_header, indent, names};
}

}  // namespace weft::detail
