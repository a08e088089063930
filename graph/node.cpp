#include <weft/graph/format.h>
#include <weft/graph/node_data.h>

#include <atomic>

namespace weft {

using detail::NodeData;

uint64_t detail::next_serial() {
  static std::atomic<uint64_t> taken = 0;
  return taken++;
}

// Takes over the inputs of each node that is about to die, so a long chain needs no deep stack.
NodeData::~NodeData() {
  op.reset();
  std::vector<Node> dying = std::move(inputs);
  while (!dying.empty()) {
    const std::shared_ptr<NodeData> node = std::move(dying.back().data_);
    dying.pop_back();
    if (node.use_count() == 1) {
      dying.insert(dying.end(), node->inputs.begin(), node->inputs.end());
    }
  }
}

const NodeData& NodeData::of(const Node& node) {
  if (!node.data_) detail::fail("the Node is empty: it is default-constructed or moved from");
  return *node.data_;
}

const Shape& Node::shape() const { return NodeData::of(*this).type.shape; }
DType Node::dtype() const { return NodeData::of(*this).type.dtype; }
const Op& Node::op() const { return *NodeData::of(*this).op; }
const std::vector<Node>& Node::inputs() const { return NodeData::of(*this).inputs; }
const Origin& Node::origin() const { return NodeData::of(*this).origin; }

}  // namespace weft
