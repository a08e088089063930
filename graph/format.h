// Formatting of Weft's types for the library's own messages.
#pragma once

#include <weft/graph/dtype.h>
#include <weft/graph/error.h>
#include <weft/graph/shape.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

namespace weft::detail {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

struct ToStringFormatter : fmt::formatter<std::string_view> {
  template <class Value, class Context>
  auto format(const Value& value, Context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace weft::detail

template <>
struct fmt::formatter<weft::DType> : weft::detail::ToStringFormatter {};
template <>
struct fmt::formatter<weft::Dim> : weft::detail::ToStringFormatter {};
template <>
struct fmt::formatter<weft::Shape> : weft::detail::ToStringFormatter {};
