#include "common/regression_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <numbers>
#include <sstream>

namespace samples {
namespace {

using namespace weft;

constexpr int64_t kRowsPerHeldOut = 5;

// Friedman's first benchmark function, with noise whose standard deviation is 1.
CsvTable generated_table() {
  constexpr int64_t kRows = 2000;
  Tensor values = init::uniform(0, 1)({kRows, 6}, DType::f64, 1);
  const Tensor noise = init::normal(0, 1)({kRows}, DType::f64, 2);
  for (int64_t row = 0; row < kRows; ++row) {
    const std::span<double> x = values.data<double>().subspan(6 * row, 6);
    x[5] = 10 * std::sin(std::numbers::pi * x[0] * x[1]) + 20 * std::pow(x[2] - 0.5, 2) +
           10 * x[3] + 5 * x[4] + noise.data<double>()[row];
  }
  return {values, {"x1", "x2", "x3", "x4", "x5", "y"}};
}

int64_t find_target(const std::vector<std::string>& columns, const std::string& name) {
  if (name.empty()) return std::ssize(columns) - 1;
  const int64_t count = std::ranges::count(columns, name);
  if (count == 1) return std::ranges::find(columns, name) - columns.begin();
  throw Error(fmt::format("--target: {} of the columns are named '{}'; they are '{}'",
                          count == 0 ? "none" : "several", name, fmt::join(columns, "', '")));
}

std::vector<Tensor> features_and_target(const Tensor& rows, int64_t target) {
  const Node all = constant(rows);
  const Node features =
      concat({slice(all, 1, 0, target), slice(all, 1, target + 1, rows.size(1))}, 1);
  return {evaluate(features), evaluate(slice(all, 1, target, target + 1))};
}

std::optional<char> one_character(const char* flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() > 1) throw Error(fmt::format("{}: '{}' is not one character", flag, text));
  return text[0];
}

}  // namespace

RegressionSource::RegressionSource(CommandLine& command_line) {
  command_line.add_input("--data", path_,
                         "CSV file of numbers; without one, the data is generated");
  command_line.add("--target", target_,
                   "Column to predict, by name or without a header by number; default: the last");
  command_line.add("--ignore-columns", ignore_columns_, "Columns to leave out, as in id,date");
  command_line.add("--separator", separator_, "One character, or tab; default: detected");
  command_line.add("--decimal", decimal_, "A point or a comma; default: detected");
  command_line.add("--header", header_,
                   "Whether a row names the columns, yes or no; default: detected");
  command_line.add("--skip-lines", skip_lines_, "Lines above the table", 0);
  command_line.add("--missing", missing_, "Number to put in empty and NA cells");
}

CsvOptions RegressionSource::csv_options() const {
  CsvOptions options{.separator = one_character("--separator", separator_),
                     .decimal = one_character("--decimal", decimal_),
                     .skip_lines = skip_lines_,
                     .dtype = DType::f64};
  if (!header_.empty()) {
    if (header_ != "yes" && header_ != "no") throw Error("--header: it is yes or no");
    options.header = header_ == "yes";
  }
  std::istringstream names(ignore_columns_);
  for (std::string name; std::getline(names, name, ',');) options.ignore_columns.push_back(name);
  if (!missing_.empty()) {
    double value = NAN;
    const char* end = missing_.data() + missing_.size();
    if (std::from_chars(missing_.data(), end, value).ptr != end || !std::isfinite(value)) {
      throw Error(fmt::format("--missing: '{}' is not a number", missing_));
    }
    options.missing = value;
  }
  return options;
}

RegressionData RegressionSource::load(uint64_t seed) const {
  const CsvTable table = path_.empty() ? generated_table() : load_csv(path_, csv_options());
  for (const std::string& note : table.notes) fmt::print(stderr, "note: {}\n", note);
  const int64_t rows = table.values.size(0);
  if (rows < kRowsPerHeldOut || table.columns.size() < 2) {
    throw Error(fmt::format("at least {} rows and 2 columns are needed, but the table is {} by {}",
                            kRowsPerHeldOut, rows, table.columns.size()));
  }
  const int64_t target = find_target(table.columns, target_);
  // One full batch and the short one that follows it are a random split.
  Batches split(features_and_target(table.values, target),
                {.batch_size = rows - rows / kRowsPerHeldOut, .seed = seed});
  return {split.get(0, 0), split.get(0, 1), table.columns[target]};
}

}  // namespace samples
