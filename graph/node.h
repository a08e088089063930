#pragma once

#include <weft/graph/origin.h>
#include <weft/graph/shape.h>

#include <functional>
#include <memory>
#include <vector>

namespace weft {

class Op;

namespace detail {
struct NodeData;
}

/// A cheap handle to one immutable value in a graph. `==` builds a node; `is` compares identity.
class Node {
 public:
  /// Refers to nothing, and throws when used.
  Node() = default;

  bool has_value() const { return data_ != nullptr; }
  bool is(const Node& other) const { return data_ == other.data_; }

  const Shape& shape() const;
  DType dtype() const;
  const Op& op() const;
  const std::vector<Node>& inputs() const;
  const Origin& origin() const;

 private:
  friend struct detail::NodeData;
  friend struct std::hash<Node>;
  friend struct std::less<Node>;

  explicit Node(std::shared_ptr<detail::NodeData> data) : data_(std::move(data)) {}

  std::shared_ptr<detail::NodeData> data_;
};

/// A node as an argument. It notes the caller's line, which even operators can then report.
struct Operand : Node {
  Operand(const Node& node, SourceLocation where = SourceLocation::here())
      : Node(node), location(where) {}

  SourceLocation location;
};

/// `Tanh f32 (32, 10), from tanh at model.cpp:41`
std::string to_string(const Node& node);
std::ostream& operator<<(std::ostream& out, const Node& node);

}  // namespace weft

template <>
struct std::hash<weft::Node> {
  size_t operator()(const weft::Node& node) const noexcept {
    return std::hash<const void*>()(node.data_.get());
  }
};

template <>
struct std::equal_to<weft::Node> {
  bool operator()(const weft::Node& a, const weft::Node& b) const noexcept { return a.is(b); }
};

template <>
struct std::less<weft::Node> {
  bool operator()(const weft::Node& a, const weft::Node& b) const noexcept {
    return a.data_ < b.data_;
  }
};
