// Numbers as people write them.
#pragma once

#include <optional>
#include <string_view>

namespace weft::detail {

/// The value of `cell` if `decimal` is its decimal mark. Thousands may be grouped by the other
/// mark, by spaces or by apostrophes. Empty unless the whole cell is a number that f64 can hold.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// With either decimal mark.
bool is_number(std::string_view cell);

/// True or false, as pandas, R, spreadsheets and JSON spell them.
std::optional<bool> parse_boolean(std::string_view cell);

/// Whether it starts as a number or an amount of money does, as in "12 kg", "$5" or a mistyped one.
bool starts_like_number(std::string_view cell);

/// Whether it is empty or says that there is no value, as "NA" and "NaN" do.
bool is_missing(std::string_view cell);

/// Whether it is no number, no boolean and not missing.
bool is_text(std::string_view cell);

}  // namespace weft::detail
