// Exporters compute shapes with vectors: they slice them, join them and do arithmetic on them. Weft
// knows the bounds of scalars, and folds them when it plans. So each such vector is also kept as a
// list of scalars here.
#pragma once

#include <weft/graph/shape_rules.h>
#include <weft/onnx/format/model.h>
#include <weft/runtime/executor.h>

#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace weft::detail::onnx {

/// How an op's results follow from the elements of its inputs.
enum class Effect : uint8_t {
  elementwise,
  reshapes,  ///< It keeps the elements of its first input, and their order.
  moves,     ///< It picks among the elements of its first input.
  joins,     ///< It picks among those of all.
  foldable,  ///< None of these, but it is cheap on small constants.
  other,
};

class SizeArithmetic {
 public:
  using Apply = std::function<Nodes(const Nodes& inputs)>;

  /// The results of an op, with all that is known of them. It may call `apply` several times.
  Nodes results(Effect effect, const Nodes& inputs, const Apply& apply);

  /// Notes a value that is not known before a step runs, unless it is a constant.
  void note_open(const Node& node);

  /// A constant in place of `node`, if that is small and depends on nothing else.
  Node folded(const Node& node);
  /// The elements of a small tensor, in row-major order.
  Nodes scalars(const Node& node) const;
  /// The reverse. `dtype` is needed where there are none.
  Node from_scalars(Nodes elements, const Extents& dims, DType dtype);

 private:
  bool is_listed(const Node& node) const;
  std::optional<Nodes> listed_elementwise(const Nodes& inputs, int64_t count,
                                          const Apply& apply) const;
  std::optional<Nodes> listed_moves(const Nodes& inputs, size_t sources, const Nodes& results,
                                    const Apply& apply);

  std::unordered_map<Node, Nodes> lists_;
  std::unordered_set<Node> open_;
  Executor executor_{{.threads = 1}};
};

/// The value of an integer scalar whose bounds leave only one.
std::optional<int64_t> exact_integer(const Node& node);
/// Of an integer node: bounds on all its elements.
Interval bounds_of(const Node& node);
/// The value of a constant with one element.
std::optional<Number> only_number(const Node& node);

/// As `dim`, but a constant where the length is fixed.
Node length_of(const Node& x, int64_t axis);

}  // namespace weft::detail::onnx
