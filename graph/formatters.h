// Lets fmt print dtypes, shapes, tensors and nodes, without including it. From version 10 on fmt
// finds `format_as`. Version 9 needs a formatter, so there this header must come after fmt's; it
// has no `#pragma once`, so that it may be included again for that.
#ifndef WEFT_GRAPH_FORMATTERS_H
#define WEFT_GRAPH_FORMATTERS_H

#include <weft/graph/node.h>
#include <weft/graph/tensor.h>

namespace weft {
namespace detail {

template <class T>
concept Printable = std::same_as<T, DType> || std::same_as<T, Dim> || std::same_as<T, Shape> ||
    std::same_as<T, Tensor> || std::same_as<T, Node> || std::same_as<T, Operand>;

}  // namespace detail

template <detail::Printable T>
std::string format_as(const T& value) {
  return to_string(value);
}

}  // namespace weft

#endif

#if defined(FMT_VERSION) && FMT_VERSION < 100000 && !defined(WEFT_HAS_FMT_FORMATTER)
#define WEFT_HAS_FMT_FORMATTER

template <weft::detail::Printable T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(weft::format_as(value), context);
  }
};

#endif
