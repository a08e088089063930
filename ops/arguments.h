// The types through which ops take numbers, sizes and axes.
#pragma once

#include <weft/graph/node.h>
#include <weft/graph/number.h>

#include <initializer_list>
#include <variant>
#include <vector>

namespace weft {

/// An operand of an elementwise op. A C++ number takes the dtype of the node beside it.
struct NodeOrNumber {
  NodeOrNumber(const Node& node, SourceLocation where = SourceLocation::here())
      : value(node), location(where) {}
  NodeOrNumber(Number number, SourceLocation where = SourceLocation::here())
      : value(number), location(where) {}
  template <class T>
  NodeOrNumber(T number,
               SourceLocation where = SourceLocation::here()) requires std::is_arithmetic_v<T>
      : value(Number(number)), location(where) {}

  std::variant<Node, Number> value;
  SourceLocation location;
};

/// An integer, or an integer node such as `dim(x, 0)` whose value is known once the feeds are.
struct Size {
  /// An unsigned number beyond i64 becomes the highest i64, and not a negative one.
  template <detail::Integer T>
  Size(T number) : value(Number(number).as<int64_t>()) {}
  Size(const Node& node) : value(node) {}
  /// Throws unless the dimension is fixed.
  Size(const Dim& dim);

  std::variant<int64_t, Node> value;
};

/// A shape argument: a fixed `Shape`, `shape_of(y)`, or a braced list of sizes. A node in it that
/// is a vector stands for all its elements.
struct Sizes {
  Sizes() = default;
  Sizes(std::initializer_list<Size> sizes) : entries(sizes) {}
  Sizes(std::vector<Size> sizes) : entries(std::move(sizes)) {}
  template <detail::Integer T>
  Sizes(const std::vector<T>& sizes) : entries(sizes.begin(), sizes.end()) {}
  Sizes(const Shape& shape) : entries(shape.dims().begin(), shape.dims().end()) {}
  Sizes(const Node& node) : entries{node} {}

  std::vector<Size> entries;
};

/// The axes that an op works on: one, a list, or an integer node. Negative ones count from the end.
class Axes {
 public:
  template <detail::Integer T>
  Axes(T axis) : listed_{axis} {}
  template <detail::Integer T>
  Axes(const std::vector<T>& axes) : listed_(axes) {}
  Axes(std::initializer_list<Size> axes) : listed_(axes) {}
  Axes(const Node& axes) : listed_(axes) {}
  Axes(Sizes listed, bool is_complement) : listed_(std::move(listed)), except_(is_complement) {}

  static Axes all() { return Axes(Sizes{}, true); }
  static Axes except(const Axes& axes) { return Axes(axes.listed_, !axes.except_); }

  const Sizes& listed() const { return listed_; }
  /// Whether these are all axes but the listed ones.
  bool is_complement() const { return except_; }

 private:
  Sizes listed_;
  bool except_ = false;
};

/// A setting for the height and the width of an image: one number for both, or one each.
struct Pair {
  template <detail::Integer T>
  Pair(T both) : Pair(both, both) {}
  template <detail::Integer T, detail::Integer U>
  Pair(T first, U second) : height(first), width(second) {}

  int64_t height;
  int64_t width;
};

/// The same for the depth, the height and the width of a volume.
struct Triple {
  template <detail::Integer T>
  Triple(T all) : Triple(all, all, all) {}
  template <detail::Integer T, detail::Integer U, detail::Integer V>
  Triple(T first, U second, V third) : depth(first), height(second), width(third) {}

  int64_t depth;
  int64_t height;
  int64_t width;
};

/// Whether reduced axes stay with length 1: one answer for all, or one for each listed axis.
struct KeepDims {
  template <std::same_as<bool> T>
  KeepDims(T all) : value(all) {}
  KeepDims(std::initializer_list<bool> each) : value(std::vector<bool>(each)) {}
  KeepDims(std::vector<bool> each) : value(std::move(each)) {}

  std::variant<bool, std::vector<bool>> value;
};

}  // namespace weft
