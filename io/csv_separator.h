#pragma once

#include <weft/io/csv.h>

#include <string_view>

namespace weft::detail {

struct SeparatorGuess {
  char separator;
  std::optional<char> rival = {};  ///< One that explains the file as well, with other values.
};

SeparatorGuess detect_separator(std::string_view text, const CsvOptions& options);

/// For a message.
std::string separator_text(char separator);

}  // namespace weft::detail
