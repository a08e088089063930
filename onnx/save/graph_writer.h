#pragma once

#include <weft/onnx/save/emitter.h>
#include <weft/ops/arguments.h>

#include <functional>

namespace weft::detail::onnx {

/// Writes the nodes of a whole graph, or of a loop's body, that its outputs turn out to need.
class GraphWriter {
 public:
  /// The value of a node where the graph begins, and nothing for any other. It is asked only for
  /// those that are needed, and once.
  using Given = std::function<std::optional<Value>(const Node&)>;

  GraphWriter(Emitter& emitter, Given given) : emit(emitter), given_(std::move(given)) {}

  /// The name that `node` will have once `finish` has run.
  Value value_of(const Node& node);
  void finish();

  /// Of one axis of `node`, which is not written for that if the length is fixed.
  Count length_of(const Node& node, int64_t axis);
  Counts lengths_of(const Node& node);
  Count count_of(const Size& size);
  /// A node that is a vector gives one entry, which holds all its elements.
  Counts counts_of(const Sizes& sizes);

  /// `gradient` in the shape of `node`, whose dynamic lengths may have been broadcast.
  Value gradient_for(const Node& node, const Value& gradient);

  Emitter& emit;

 private:
  /// By the index of the result. A plain op has the result 0.
  using Promised = std::map<size_t, Value>;

  void write(const Node& producer, const Promised& promised);

  Given given_;
  std::unordered_map<Node, Value> values_;
  // The latest comes first, so that all results of a loop are asked for before it is written.
  std::map<uint64_t, std::pair<Node, Promised>, std::greater<>> pending_;
};

/// The result of `node`, by what its op says of itself.
Value write_described(GraphWriter& writer, const Node& node);
/// These results of a loop's bundle.
Values write_loop(GraphWriter& writer, const Node& bundle, const std::vector<size_t>& wanted);

}  // namespace weft::detail::onnx
