#include <weft/io/csv_rows.h>

#include <algorithm>
#include <array>

namespace weft::detail {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The position of the quote that closes the one at the start of `text`.
size_t closing_quote(std::string_view text) {
  size_t at = text.find('"', 1);
  while (at != kNone && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

}  // namespace

size_t CsvRow::indent() const {
  return std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
}

size_t CsvRow::width() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool CsvRows::next(CsvRow& row) {
  RowTally blank_lines = skipped_.blank_lines;
  while (!rest_.empty()) {
    const bool is_kept = keeps_quoted_blanks_ && rest_.starts_with('"');
    row.line = line_;
    row.cells.clear();
    row.quoted_cells = 0;
    row.starts_quoted = false;
    for (bool has_more = true; has_more;) {
      row.cells.push_back(take_cell(row));
      has_more = !rest_.empty() && rest_[0] != '\n';
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    ++line_;
    if (row.width() > 0 || is_kept) {
      skipped_.blank_lines = blank_lines;
      return true;
    }
    (row.cells.size() > 1 ? skipped_.empty_rows : blank_lines).add(row.line);
  }
  return false;
}

// Quotes that do not enclose the whole cell stay in it as text, which no number can contain.
std::string_view CsvRows::take_cell(CsvRow& row) {
  const std::string_view padding = separator_ == '\t' ? " " : " \t";
  rest_.remove_prefix(std::min(rest_.find_first_not_of(padding), rest_.size()));
  size_t end = cell_end(0);
  std::string_view cell = rest_.substr(0, end);
  if (const size_t close = cell.starts_with('"') ? closing_quote(rest_) : kNone; close != kNone) {
    const size_t quoted_end = cell_end(close + 1);
    if (trimmed(rest_.substr(close + 1, quoted_end - close - 1)).empty()) {
      cell = rest_.substr(1, close - 1);
      end = quoted_end;
      ++row.quoted_cells;
      if (row.cells.empty()) row.starts_quoted = true;
      line_ += std::ranges::count(cell, '\n');
    }
  }
  rest_.remove_prefix(end);
  return trimmed(cell);
}

size_t CsvRows::cell_end(size_t from) const {
  const auto ends_cell = [&](char letter) {
    return letter == separator_ || letter == '\n' || (letter == '\t' && separator_ == ' ');
  };
  return std::find_if(rest_.begin() + from, rest_.end(), ends_cell) - rest_.begin();
}

std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 7> kSpaces{" ",      "\t",     "\n",    "\u00A0",
                                                    "\u202F", "\u200B", "\uFEFF"};
  const auto is_visible_ascii = [](char letter) { return letter > ' ' && letter <= '~'; };
  for (size_t before = kNone; !text.empty() && text.size() != before;) {
    if (is_visible_ascii(text.front()) && is_visible_ascii(text.back())) break;
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace weft::detail
