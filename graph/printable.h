#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// `text` as one line of UTF-8 that JSON and XML allow. A byte of anything else becomes `\xNN`.
std::string printable(std::string_view text);

}  // namespace weft::detail
