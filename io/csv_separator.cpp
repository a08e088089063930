#include <weft/io/csv_numbers.h>
#include <weft/io/csv_sample.h>
#include <weft/io/csv_separator.h>
#include <weft/io/file_errors.h>

#include <set>
#include <tuple>

namespace weft::detail {
namespace {

constexpr size_t kSampleBytes = 1 << 20;

// Of those that explain a file equally well, the first is taken.
constexpr std::string_view kSeparators = ";\t| ,";

// The most numbers, or failing any the most booleans, and then the least other text.
std::tuple<int64_t, int64_t, int64_t> score_of(std::string_view text, char separator) {
  int64_t numbers = 0;
  int64_t booleans = 0;
  int64_t words = 0;
  CsvRows rows(text, 1, separator);
  CsvRow row;
  for (size_t count = 1, most = kSampleRows; count <= most && rows.next(row); ++count) {
    const int64_t row_numbers = numbers_in(row);
    const int64_t row_booleans = std::ranges::count_if(
        row.cells, [](std::string_view cell) { return parse_boolean(cell).has_value(); });
    const int64_t row_words =
        std::ssize(row.cells) - row_numbers - std::ranges::count_if(row.cells, is_missing);
    words += row_words;
    // Spaces also part the words of titles and the digits of amounts.
    if (separator != ' ' || row_words == row_booleans) {
      numbers += row_numbers;
      booleans += row_booleans;
    }
    if (text.size() - rows.bytes_left() > kSampleBytes) {
      most = std::min(most, count + kRowsPastSampleSize);
    }
  }
  return {numbers, numbers == 0 ? booleans : 0, -words};
}

char best_scoring(std::string_view text, std::optional<char> decimal) {
  char best = kSeparators[0];
  auto best_score = score_of(text, best);
  for (const char separator : kSeparators.substr(1)) {
    const auto score = score_of(text, separator);
    if (score <= best_score) continue;
    best_score = score;
    best = separator;
  }
  // With decimal commas, a comma can separate only cells that are quoted.
  const std::string_view start = text.substr(0, text.find('\n', kSampleBytes));
  return best == ',' && decimal == ',' && start.find('"') == start.npos ? ';' : best;
}

// What would come of reading the file with one separator.
struct Reading {
  int64_t first_line = 0;
  bool has_header = false;
  bool has_text = false;
  bool has_values = false;
  bool has_commas_in_numbers = false;
  bool is_table = false;  ///< Most rows have the same several cells.
  bool succeeds = false;  ///< With the columns that the caller ignores.
};

Reading try_reading(std::string_view text, char separator, const CsvOptions& options) {
  const CsvSample sample = take_sample(CsvRows(text, 1, separator), options);
  const std::set<std::string> ignored(options.ignore_columns.begin(), options.ignore_columns.end());
  std::set<std::string> unknown = ignored;
  std::vector<bool> is_wanted(sample.indent, false);
  for (const std::string& name : sample.names) {
    unknown.erase(name);
    is_wanted.push_back(!ignored.contains(name));
  }
  Reading reading{.has_header = sample.has_header,
                  .succeeds = unknown.empty() && std::ranges::count(is_wanted, true) > 0};
  if (!sample.table().empty()) reading.first_line = sample.table()[0].line;
  int64_t fitting_lead = 0;
  for (const CsvRow& row : sample.data()) {
    if (is_comment(row)) continue;
    fitting_lead += sample.fits(row) ? 1 : -1;
    reading.succeeds &= sample.fits(row);
    for (size_t column = 0; column < std::min(row.cells.size(), sample.width()); ++column) {
      const std::string_view cell = row.cells[column];
      if (is_text(cell)) {
        reading.has_text = true;
        reading.succeeds &= !is_wanted[column];
      } else if (!is_missing(cell)) {
        reading.has_values = true;
        reading.has_commas_in_numbers |= cell.find(',') != cell.npos;
      }
    }
  }
  reading.is_table = fitting_lead > 0 && sample.width() > 1 && reading.has_values;
  return reading;
}

}  // namespace

// Beside a column of text, counting numbers misleads: a comma finds one in "Bonn;2,5" too, and a
// space is credited with none in "Bonn 2.5". Then the header and the ignored names decide.
SeparatorGuess detect_separator(std::string_view text, const CsvOptions& options) {
  SeparatorGuess guess{best_scoring(text, options.decimal)};
  const Reading best = try_reading(text, guess.separator, options);
  if (best.has_values && !best.has_text) return guess;
  for (const char separator : kSeparators) {
    if (separator == guess.separator) continue;
    const Reading rival = try_reading(text, separator, options);
    if (!rival.is_table) continue;
    // A comma can make a table of nearly any file, so its header must have the ignored names.
    if (separator == ',' && !(rival.has_header && rival.succeeds)) continue;
    if (!best.succeeds && (rival.succeeds || (rival.has_header && !best.has_values))) {
      return {separator};
    }
    if (guess.separator != ',' || !rival.has_commas_in_numbers) continue;
    const bool gains_header =
        rival.has_header && !best.has_header && rival.first_line < best.first_line;
    const bool loses_header = best.has_header && !rival.has_header;
    // Any title has spaces, so they need both signs.
    const bool wins = separator == ' ' ? gains_header && !best.succeeds
                                       : gains_header || (!best.succeeds && !loses_header);
    if (wins) return {separator};
    if (!loses_header && !guess.rival && (separator != ' ' || gains_header || rival.succeeds))
      guess.rival = separator;
  }
  return guess;
}

std::string separator_text(char separator) {
  return separator == '\t' ? "a tab" : excerpt({&separator, 1});
}

}  // namespace weft::detail
