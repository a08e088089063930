// Formatting of Weft's types for the library's own messages.
#pragma once

#include <weft/graph/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

// After fmt, whose templates it specialises.
#include <weft/graph/formatters.h>

namespace weft::detail {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace weft::detail
