// An op does not list its options, but they show in what it asks of a device. So each op is run on
// inputs of made-up sizes, the same on every rank, and its requests are hashed instead of recorded.
#include <weft/graph/bundle.h>
#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>
#include <weft/graph/term.h>
#include <weft/runtime/lower/graph_fingerprint.h>
#include <weft/runtime/lower/subgraph.h>

namespace weft::detail {
namespace {

// A dynamic length becomes this where its bounds allow. Many reshapes and windows fit it.
constexpr int64_t kMadeUpLength = 48;

TensorType made_up(const TensorType& type) {
  std::vector<Dim> dims;
  if (!type.shape.has_rank()) return {{kMadeUpLength, kMadeUpLength}, type.dtype};
  for (const Dim& dim : type.shape.dims())
    dims.emplace_back(std::clamp(kMadeUpLength, dim.min(), dim.max()));
  return {dims, type.dtype, type.values};
}

class Rehearsal final : public RequestSink {
 public:
  Rehearsal(Fingerprint& print, int ranks) : print_(print), ranks_(ranks) {}

  /// Its inputs must have had their turn, unless nothing about them is dynamic.
  void run(const Node& node) {
    try {
      types_.emplace(node, rehearse(node));
    } catch (const std::exception&) {
      // The made-up sizes do not suit this op, on any rank. What it asked for so far still counts.
      types_.emplace(node, TensorType{node.shape(), node.dtype()});
    }
  }

  std::vector<View> submit(const Request& request) override {
    print_.add(static_cast<int64_t>(request.kind.index()));
    std::visit([&](const auto& kind) { add_options(kind); }, request.kind);
    for (const View& view : request.views) add(view);
    if (request.expression) add(*request.expression);
    std::vector<View> results;
    for (const auto& [dims, dtype] : request.results) {
      results.push_back(View::contiguous(buffers_++, dtype, dims));
      add(results.back());
    }
    return results;
  }

 private:
  TensorType rehearse(const Node& node) {
    if (leaf_info(node) != nullptr || result_index(node)) return made_up(type_of(node));
    buffers_ = 0;
    const size_t count = node.inputs().size();
    std::vector<TensorType> input_types(count);
    std::vector<const TensorType*> pointers(count);
    std::vector<View> views(count);
    OpFrame frame{
        .inputs = std::vector<const View*>(count), .ranks = ranks_, .is_collective = true};
    for (size_t index = 0; index < count; ++index) {
      const Node& input = node.inputs()[index];
      const auto known = types_.find(input);
      input_types[index] = made_up(known != types_.end() ? known->second : type_of(input));
      if (use_of(node, index) == Use::plan_time) make_up_values(input_types[index]);
      pointers[index] = &input_types[index];
      views[index] =
          View::contiguous(buffers_++, input.dtype(), input_types[index].shape.extents());
      frame.inputs[index] = &views[index];
    }
    const ShapeContext types(pointers);
    TensorType type = node.op().infer_shape(types);
    frame.types = &types;
    frame.output = {type.shape.extents(), type.dtype};
    OpContext context(*this, std::move(frame));
    const BundleOp* bundle = bundle_op(node);
    for (const View& view : bundle != nullptr ? bundle->compute_results(context)
                                              : std::vector{node.op().compute(context)})
      add(view);
    return type;
  }

  // Zero serves as an axis, an offset and a size.
  static void make_up_values(TensorType& type) {
    if (!type.values) type.values.emplace(type.shape.element_count().value());
    for (Interval& value : *type.values)
      value.min = value.max = std::clamp<int64_t>(0, value.min, value.max);
  }

  void add(const View& view) {
    print_.add(view.buffer).add(static_cast<int64_t>(view.dtype)).add(view.offset);
    for (int axis = 0; axis < view.rank(); ++axis)
      print_.add(view.dims[axis]).add(view.strides[axis]);
  }

  void add(const Expr& expression) {
    int64_t terms = 0;
    fold_terms<int64_t>(expression, [&](const Term& term, std::span<const int64_t> operands) {
      print_.add(static_cast<int64_t>(term.kind))
          .add(static_cast<int64_t>(term.dtype))
          .add(static_cast<int64_t>(term.fn));
      print_.add(std::bit_cast<int64_t>(term.value.as<double>())).add(term.value.as<int64_t>());
      add(term.view);
      for (const int64_t operand : operands) print_.add(operand);
      return terms++;
    });
  }

  void add_options(const request::Constant& kind) { print_.add(kind.value.bytes()); }
  void add_options(const request::Reduce& kind) {
    print_.add(static_cast<int64_t>(kind.reducer));
    for (const bool is_reduced : kind.axes) print_.add(is_reduced ? 1 : 0);
  }
  void add_options(const request::Scan& kind) { print_.add(kind.axis); }
  void add_options(const request::Gather& kind) { print_.add(kind.axis); }
  void add_options(const request::Store& kind) { print_.add(static_cast<int64_t>(kind.write)); }
  void add_options(const request::Scatter& kind) {
    print_.add(kind.axis).add(static_cast<int64_t>(kind.write));
  }
  // The rest show in their views. Roots are compared with the exchanges, which have their own
  // error.
  template <class Kind>
  void add_options(const Kind& /*kind*/) {}

  Fingerprint& print_;
  int ranks_;
  std::unordered_map<Node, TensorType> types_;
  int buffers_ = 0;
};

}  // namespace

uint64_t fingerprint_of(const Signature& signature, int ranks) {
  const NodeOrder& order = signature.graph.order;
  Fingerprint print;
  const auto add_position = [&](const Node& node) {
    const auto found = order.position.find(node);
    print.add(found == order.position.end() ? -1 : static_cast<int64_t>(found->second));
  };
  Rehearsal rehearsal(print, ranks);
  for (const Node& node : order.nodes) {
    print.add(fmt::format("{} {} {}", node.op().name(), node.dtype(), node.shape()));
    if (leaf_info(node) != nullptr) print.add(name_of(node));
    for (const Node& input : node.inputs()) add_position(input);
    rehearsal.run(node);
  }
  for (const auto& [variable, value] : signature.updates) {
    add_position(variable);
    add_position(value);
  }
  return print.value();
}

}  // namespace weft::detail
