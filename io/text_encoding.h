#pragma once

#include <string>

namespace weft::detail {

/// A text file's contents in UTF-8, with "\n" for each line end. They may be UTF-8, UTF-16 or
/// UTF-32, and any other text is taken for Windows-1252.
std::string decode_text(std::string bytes);

}  // namespace weft::detail
