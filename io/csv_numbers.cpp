#include <weft/io/csv_numbers.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>

namespace weft::detail {
namespace {

constexpr std::array<std::string_view, 3> kSigns{"+", "-", "\u2212"};
constexpr std::array<std::string_view, 8> kGroupMarks{".",      ",",      "'",      " ",
                                                      "\u2019", "\u00A0", "\u202F", "\u2009"};
constexpr std::array<std::string_view, 4> kCurrencies{"$", "\u20AC", "\u00A3", "\u00A5"};
constexpr std::array<std::string_view, 11> kMissing{"",    "NA",   "N/A",  "n/a",  "#N/A", "NaN",
                                                    "nan", "NULL", "null", "None", "?"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Removes from `text`, and returns, the one of `choices` that it starts with.
std::string_view take_any(std::string_view& text, std::span<const std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (!text.starts_with(choice)) continue;
    text.remove_prefix(choice.size());
    return choice;
  }
  return {};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// The digits before the decimal mark. Only well-formed groups count, so "1,23" is not 123.
std::string take_whole_part(std::string_view& text, char decimal) {
  std::string digits(take_digits(text));
  if (digits.empty() || digits.size() > 3 || digits[0] == '0' || text.starts_with(decimal)) {
    return digits;
  }
  std::string_view rest = text;
  const std::string_view mark = take_any(rest, kGroupMarks);
  for (bool has_group = !mark.empty(); has_group; has_group = !take_any(rest, {&mark, 1}).empty()) {
    const std::string_view group = take_digits(rest);
    // "1.234e5" has a decimal point: nobody groups digits before an exponent.
    if (group.size() != 3 || rest.starts_with('e') || rest.starts_with('E')) break;
    digits += group;
    text = rest;
  }
  return digits;
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char decimal) {
  const std::string_view sign = take_any(cell, kSigns);
  std::string plain = take_whole_part(cell, decimal);
  if (cell.starts_with(decimal)) {
    plain += '.';
    cell.remove_prefix(1);
  } else if (plain.empty() || cell.starts_with('.')) {
    return std::nullopt;
  }
  plain += cell;
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc{} || end != plain.data() + plain.size()) return std::nullopt;
  return sign.empty() || sign == "+" ? value : -value;
}

bool is_number(std::string_view cell) {
  return parse_number(cell, '.').has_value() || parse_number(cell, ',').has_value();
}

std::optional<bool> parse_boolean(std::string_view cell) {
  if (cell == "True" || cell == "TRUE" || cell == "true") return true;
  if (cell == "False" || cell == "FALSE" || cell == "false") return false;
  return std::nullopt;
}

bool starts_like_number(std::string_view cell) {
  take_any(cell, kSigns);
  take_any(cell, kCurrencies);
  if (cell.starts_with('.') || cell.starts_with(',')) cell.remove_prefix(1);
  return !cell.empty() && is_digit(cell[0]);
}

bool is_missing(std::string_view cell) { return std::ranges::count(kMissing, cell) > 0; }

bool is_text(std::string_view cell) {
  return !is_number(cell) && !parse_boolean(cell).has_value() && !is_missing(cell);
}

}  // namespace weft::detail
