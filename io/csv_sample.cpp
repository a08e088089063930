#include <weft/io/csv_numbers.h>
#include <weft/io/csv_sample.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail {
namespace {

constexpr size_t kSampleCells = 200'000;

using Sample = std::vector<CsvRow>;

Sample first_rows(CsvRows rows) {
  Sample sample;
  size_t cells = 0;
  size_t most_rows = kSampleRows;
  for (CsvRow row; sample.size() < most_rows && rows.next(row);) {
    cells += row.cells.size();
    sample.push_back(row);
    if (cells >= kSampleCells) most_rows = std::min(most_rows, sample.size() + kRowsPastSampleSize);
  }
  return sample;
}

// Columns are also named "true" and "False", so a row is data only if the next one is like it.
bool holds_boolean_values(const CsvRow& row, const CsvRow& next) {
  bool has_boolean = false;
  for (size_t column = 0; column < std::min(row.cells.size(), next.cells.size()); ++column) {
    const std::string_view cell = row.cells[column];
    const std::string_view below = next.cells[column];
    if (is_missing(cell)) continue;
    if (is_text(cell) != is_text(below) || is_number(below)) return false;
    has_boolean |= parse_boolean(cell).has_value() && parse_boolean(below).has_value();
  }
  return has_boolean;
}

// A row of mistyped numbers must not pass for names, or it would be lost without a word.
bool can_be_names(const Sample& sample, size_t at) {
  const CsvRow& row = sample[at];
  const auto is_word = [](std::string_view cell) {
    return !is_missing(cell) && !starts_like_number(cell);
  };
  return numbers_in(row) == 0 && std::ranges::any_of(row.cells, is_word) &&
         !holds_boolean_values(row, sample[std::min(at + 1, sample.size() - 1)]);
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
           header.value_or(can_be_names(sample, at));
  };
  size_t sure_titles = 0;
  for (size_t at = 0; at < sample.size(); ++at) {
    const CsvRow& row = sample[at];
    const std::string_view start = row.cells[row.indent()];
    const bool next_is_names = is_names(at + 1) && can_be_names(sample, at + 1);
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

std::string name_from(std::string_view cell) {
  std::string name;
  for (size_t at = 0; at < cell.size(); ++at) {
    name += cell[at];
    if (cell.substr(at).starts_with("\"\"")) ++at;
  }
  return name;
}

void name_columns(CsvSample& sample) {
  const CsvRow& first = sample.table()[0];
  const size_t shift = sample.has_row_names ? 1 : 0;
  // Empty cells at the end of the first row are columns only if the data fills them.
  const size_t width =
      std::clamp(sample.usual_width, shift + first.width(), shift + first.cells.size());
  sample.indent = shift + std::ranges::min_element(sample.table(), {}, &CsvRow::indent)->indent();
  sample.names.clear();
  for (size_t column = sample.indent; column < width; ++column) {
    const std::string_view cell = sample.has_header ? first.cells[column - shift] : "";
    sample.names.push_back(cell.empty() ? std::to_string(column + 1) : name_from(cell));
  }
}

bool first_cells_count_from(size_t start, std::span<const CsvRow> rows) {
  return std::ranges::all_of(
      rows, [&](const CsvRow& row) { return row.cells[0] == std::to_string(start++); });
}

bool first_cells_are_distinct_texts(std::span<const CsvRow> rows) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(rows, [&](const CsvRow& row) {
    return is_text(row.cells[0]) && seen.insert(row.cells[0]).second;
  });
}

// A header that is one cell short may also have lost a name, or be a title. So the first column
// must look like names of rows.
bool heads_named_rows(const CsvSample& sample, size_t at, char separator,
                      const CsvOptions& options) {
  const CsvRow& header = sample.rows[at];
  const std::span<const CsvRow> data = std::span(sample.rows).subspan(at + 1);
  if (data.empty() || header.cells.size() + 1 != sample.usual_width ||
      header.width() != header.cells.size() || header.indent() > 0 || is_comment(header) ||
      !options.header.value_or(can_be_names(sample.rows, at)) ||
      can_be_names(sample.rows, at + 1)) {
    return false;
  }
  const bool is_quoted_like_r = header.quoted_cells == header.cells.size() &&
                                std::ranges::all_of(data, [](const CsvRow& row) {
                                  return row.starts_quoted && row.quoted_cells < row.cells.size();
                                });
  const bool is_counted = first_cells_count_from(0, data) || first_cells_count_from(1, data);
  const bool is_labelled = first_cells_are_distinct_texts(data);
  if (at < sample.titles) {
    // It passes for a title as well, so the signs must be stronger.
    const bool first_is_ignored = std::ranges::count(options.ignore_columns, sample.names[0]) > 0;
    return is_quoted_like_r && !first_is_ignored && (is_counted || is_labelled || separator == ' ');
  }
  // Between commas, an unquoted decimal comma also gives a row one cell more.
  return is_quoted_like_r || (separator != ',' && data.size() > 1 && (is_counted || is_labelled));
}

}  // namespace

int64_t numbers_in(const CsvRow& row) { return std::ranges::count_if(row.cells, is_number); }

bool is_comment(const CsvRow& row) {
  return row.cells[0].starts_with("# ") || (row.cells[0] == "#" && numbers_in(row) == 0);
}

CsvSample take_sample(CsvRows rows, const CsvOptions& options) {
  CsvSample sample;
  sample.rows = first_rows(rows);
  sample.usual_width = usual_width(sample.rows);
  sample.titles = count_titles(sample.rows, sample.usual_width, options.header);
  if (sample.table().empty()) return sample;
  sample.has_header = options.header.value_or(can_be_names(sample.rows, sample.titles));
  name_columns(sample);
  for (size_t at = std::max<size_t>(sample.titles, 1) - 1; at <= sample.titles; ++at) {
    if (!heads_named_rows(sample, at, rows.separator(), options)) continue;
    sample.titles = at;
    sample.has_header = sample.has_row_names = true;
    name_columns(sample);
    break;
  }
  return sample;
}

}  // namespace weft::detail
