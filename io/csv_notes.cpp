#include <weft/io/csv_notes.h>
#include <weft/io/csv_numbers.h>
#include <weft/io/csv_separator.h>
#include <weft/io/file_errors.h>

#include <array>
#include <cmath>

namespace weft::detail {
namespace {

constexpr std::array<std::string_view, 12> kTotalLabels{
    "total",  "totals",         "subtotal",  "grand total", "sum",    "summe",
    "gesamt", "gesamtergebnis", "insgesamt", "totale",      "totaal", "suma"};
// These are ordinary labels too, so they count only in the last row.
constexpr std::array<std::string_view, 6> kSummaryLabels{"all",     "overall", "mean",
                                                         "average", "avg",     "median"};

bool is_label_among(std::span<const std::string_view> labels, std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::any_of(
      labels, [&](std::string_view label) { return std::ranges::equal(cell, label, {}, lower); });
}

bool is_year(std::string_view cell) {
  return cell.size() == 4 && (cell.starts_with("19") || cell.starts_with("20")) &&
         cell.find_first_not_of("0123456789") == cell.npos;
}

std::string lines_text(const RowTally& rows) {
  if (rows.count == 1) return fmt::format("line {}", rows.first_line);
  return fmt::format("line {} and {} more", rows.first_line, rows.count - 1);
}

}  // namespace

CsvNotes::CsvNotes(const CsvLayout& layout, const std::vector<size_t>& columns)
    : layout_(layout), columns_(columns) {
  const CsvSample& sample = layout.sample;
  for (size_t column = sample.has_row_names ? 0 : sample.indent; column < sample.width();
       ++column) {
    if (!std::ranges::binary_search(columns, column)) label_columns_.push_back(column);
  }
}

void CsvNotes::see(const CsvRow& row) {
  last_line_ = row.line;
  last_summary_label_ = {};
  last_is_total_ = false;
  for (const size_t column : label_columns_) {
    const std::string_view cell = row.cells[column];
    if (is_label_among(kSummaryLabels, cell)) last_summary_label_ = cell;
    if (last_is_total_ || !is_label_among(kTotalLabels, cell)) continue;
    if (totals_.count == 0) first_total_label_ = cell;
    totals_.add(row.line);
    last_is_total_ = true;
  }
}

// pandas' 0, 1, 2, ..., perhaps after the empty name of its index; or years above other numbers.
bool CsvNotes::first_row_may_be_names() const {
  const std::span<const CsvRow> data = layout_.sample.data();
  if (data.size() < 2 || !layout_.sample.fits(data[0]) || !layout_.sample.fits(data[1]))
    return false;
  size_t count = 0;
  bool is_counting = true;
  bool are_years = true;
  bool years_follow = true;
  for (const size_t column : columns_) {
    const std::string_view cell = data[0].cells[column];
    if (cell.empty() && count == 0) continue;
    is_counting &= cell == std::to_string(count++);
    are_years &= is_year(cell);
    years_follow &= is_year(data[1].cells[column]);
  }
  return count > 0 && (is_counting || (are_years && !years_follow));
}

// Finds a total under any label, or none. Small tables add up by chance.
bool CsvNotes::last_row_is_sum(std::span<const double> values) const {
  constexpr size_t kLeastTerms = 3;
  const size_t width = columns_.size();
  const std::span<const double> last = values.last(width);
  std::vector<double> sums(width);
  size_t terms = 0;
  for (size_t at = 0; at + width < values.size(); ++at) {
    sums[at % width] += values[at];
    terms += values[at] != 0 ? 1 : 0;
  }
  const auto is_close = [](double sum, double value) {
    return std::abs(sum - value) < 1e-6 * std::abs(value);
  };
  return terms >= kLeastTerms * width && std::ranges::equal(sums, last, is_close);
}

std::vector<std::string> CsvNotes::finish(std::span<const double> values,
                                          const CsvRows::Skipped& skipped,
                                          const CsvOptions& options) const {
  const CsvSample& sample = layout_.sample;
  std::vector<std::string> notes;
  if (layout_.rival_separator) {
    notes.push_back(fmt::format(
        "the separator was taken to be {}, but may be {}, with commas in the numbers; the option "
        "separator settles it",
        separator_text(layout_.rows.separator()), separator_text(*layout_.rival_separator)));
  }
  if (sample.has_row_names) {
    notes.push_back(fmt::format(
        "line {}: the header is one cell short, so the first column was left out as names of rows",
        layout_.first_line()));
  }
  if (!sample.has_header && !options.header && first_row_may_be_names()) {
    notes.push_back(fmt::format(
        "line {}: the first row was read as values, but may be names; the option header settles it",
        layout_.first_line()));
  }
  if (sample.has_header && sample.titles > 0 && numbers_in(sample.table()[0]) > 0) {
    notes.push_back(fmt::format(
        "line {}: numbers were read as names, and the line above as a title; the option skip_lines "
        "or separator settles it",
        layout_.first_line()));
  }
  if (skipped.empty_rows.count > 0) {
    notes.push_back(fmt::format("{}: a row of empty cells was skipped, but may be missing values",
                                lines_text(skipped.empty_rows)));
  }
  if (skipped.blank_lines.count > 0 && sample.width() == 1) {
    notes.push_back(fmt::format("{}: a blank line was skipped, but may be a missing value",
                                lines_text(skipped.blank_lines)));
  }
  const auto note_total = [&](const RowTally& rows, std::string_view sign) {
    notes.push_back(fmt::format("{}: a row {} was read as data, but may sum up the others",
                                lines_text(rows), sign));
  };
  if (totals_.count > 0) note_total(totals_, "labelled " + excerpt(first_total_label_));
  if (last_is_total_) return notes;
  if (!last_summary_label_.empty()) {
    note_total({1, last_line_}, "labelled " + excerpt(last_summary_label_));
  } else if (last_row_is_sum(values)) {
    note_total({1, last_line_}, "that equals the sum of those above");
  }
  return notes;
}

}  // namespace weft::detail
