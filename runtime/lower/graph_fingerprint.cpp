// An op does not list its options, but they show in what it asks of a device. So each op is run on
// inputs of made-up sizes, the same on every rank, and its requests are hashed instead of recorded.
#include <weft/graph/body.h>
#include <weft/graph/bundle.h>
#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>
#include <weft/graph/subgraph.h>
#include <weft/graph/term.h>
#include <weft/runtime/lower/graph_fingerprint.h>

namespace weft::detail {
namespace {

// A dynamic length becomes this where its bounds allow. Many reshapes and windows fit it.
constexpr int64_t kMadeUpLength = 48;

TensorType made_up(const TensorType& type) {
  if (!type.shape.has_rank()) return {{kMadeUpLength, kMadeUpLength}, type.dtype};
  std::vector<Dim> dims;
  for (const Dim& dim : type.shape.dims())
    dims.emplace_back(std::clamp(kMadeUpLength, dim.min(), dim.max()));
  return {dims, type.dtype, type.values};
}

// A user's own op need not expect such a call, and may differ by rank on purpose. Gradients follow
// from their ops. And no value is made up for sizes or axes that are fed.
bool is_rehearsed(const Node& node) {
  if (node.origin().function == nullptr || node.origin().backward) return false;
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    if (is_evaluated_at_plan_time(node, input)) return false;
  }
  return !node.inputs().empty() && !result_index(node) && bundle_op(node) == nullptr;
}

template <class T, class... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

class Rehearsal final : public RequestSink {
 public:
  Rehearsal(Fingerprint& print, int ranks) : print_(print), ranks_(ranks) {}

  void run(const Node& node) {
    try {
      rehearse(node);
    } catch (const Error&) {
      // The made-up sizes do not suit this op, on any rank.
      print_.add("refused");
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
  void note_result(const View& /*view*/, const Node& /*source*/) override {}
  std::vector<int64_t> evaluate(const View& /*sizes*/) override { fail("no sizes are made up"); }

 private:
  void rehearse(const Node& node) {
    buffers_ = 0;
    const size_t count = node.inputs().size();
    std::vector<TensorType> input_types(count);
    std::vector<const TensorType*> pointers(count);
    std::vector<View> inputs(count);
    OpFrame frame{
        .inputs = std::vector<const View*>(count), .ranks = ranks_, .is_collective = true};
    for (size_t index = 0; index < count; ++index) {
      const TensorType& type = input_types[index] = made_up(type_of(node.inputs()[index]));
      pointers[index] = &type;
      inputs[index] = View::contiguous(buffers_++, type.dtype, type.shape.extents());
      frame.inputs[index] = &inputs[index];
    }
    const ShapeContext types(pointers);
    const TensorType output = node.op().infer_shape(types);
    frame.types = &types;
    frame.output = {output.shape.extents(), output.dtype};
    OpContext context(*this, std::move(frame));
    const View result = node.op().compute(context);
    // Each rank may slice a part of its own out of an input.
    const bool is_slice = result.buffer < std::ssize(inputs) &&
                          (result.is_contiguous() || result.size() < inputs[result.buffer].size());
    if (!is_slice) add(result);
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
  void add_options(const request::Routine& kind) {
    for (const int64_t setting : kind.settings) print_.add(setting);
  }
  // The options of these show in their views.
  template <OneOf<request::Iota, request::Reshape, request::Map, request::Contract,
                  request::Uniform, request::Allocate, request::Check, request::Host, request::Loop>
                Kind>
  void add_options(const Kind& /*kind*/) {}
  // Roots are compared with the exchanges, which have an error of their own.
  void add_options(const request::Collective& /*kind*/) {}

  Fingerprint& print_;
  int ranks_;
  int buffers_ = 0;
};

void add_position(const Node& node, const NodeOrder& order, Fingerprint& print) {
  const auto found = order.position.find(node);
  print.add(found == order.position.end() ? -1 : static_cast<int64_t>(found->second));
}

void add_nodes(const NodeOrder& order, const std::unordered_set<Node>& given, int ranks,
               Fingerprint& print) {
  Rehearsal rehearsal(print, ranks);
  for (const Node& node : order.nodes) {
    print.add(fmt::format("{} {} {}", node.op().name(), node.dtype(), node.shape()));
    if (given.contains(node)) continue;
    if (leaf_info(node) != nullptr) print.add(name_of(node));
    if (const Tensor* value = constant_value(node)) print.add(value->bytes());
    if (const std::optional<size_t> index = result_index(node))
      print.add(static_cast<int64_t>(*index));
    for (const Node& input : node.inputs()) add_position(input, order, print);
    if (is_rehearsed(node)) rehearsal.run(node);
    const Body* body = body_of(node);
    if (body == nullptr) continue;
    print.add(body->form.reverse ? 1 : 0);
    add_nodes(body->order, body->cut(), ranks, print);
    for (const Node& end : body->parameters.all()) add_position(end, body->order, print);
    for (const Node& end : body->outputs.all()) add_position(end, body->order, print);
  }
}

}  // namespace

uint64_t fingerprint_of(const Signature& signature, int ranks) {
  const NodeOrder& order = signature.graph.order;
  Fingerprint print;
  add_nodes(order, {}, ranks, print);
  for (const auto& [variable, value] : signature.updates) {
    add_position(variable, order, print);
    add_position(value, order, print);
  }
  return print.value();
}

}  // namespace weft::detail
