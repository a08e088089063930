#include "onnx/graphs_to_save.h"

#include "ops/op_instance.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

const Dim kAny = Dim::dynamic();

Shape all_dynamic(const Shape& shape) { return Shape(std::vector<Dim>(shape.rank(), kAny)); }

// The same feeds with no axis longer than `most`, if the graph takes them.
void add_short_call(GraphToSave& graph, int64_t most) {
  Tensors feeds;
  for (const Tensor& feed : graph.calls[0]) {
    Node part = constant(feed);
    for (int axis = 0; axis < feed.shape().rank(); ++axis) part = slice(part, axis, 0, most);
    feeds.push_back(Executor().evaluate(part));
  }
  try {
    Executor().compile(graph.inputs, graph.outputs)(feeds);
  } catch (const Error&) {
    return;
  }
  graph.calls.push_back(feeds);
}

GraphToSave graph_of_row(const OpCase& row, DType dtype, bool dynamic) {
  const Instance x = dynamic ? Instance(row, dtype, all_dynamic) : Instance(row, dtype);
  GraphToSave graph{x.inputs, x.with_gradients(row.build(x.inputs)), {x.feeds}};
  if (dynamic) {
    for (const int64_t most : {2, 1}) add_short_call(graph, most);
  }
  return graph;
}

// `model` of one input, and the gradients at that and at the variables, for two sizes.
SaveCase model_case(const std::string& name, const Shape& declared, const Shape& first,
                    const Shape& second, const std::function<Node(const Node&)>& model) {
  return {
      name, [=] {
        const Node x = placeholder("x", declared);
        const Node y = model(x);
        Nodes leaves = trainable_variables(y);
        leaves.push_back(x);
        Nodes outputs = gradients(Instance::probe(y), leaves);
        outputs.insert(outputs.begin(), y);
        return GraphToSave{{x}, outputs, {{random_tensor(first, 1)}, {random_tensor(second, 2)}}};
      }};
}

Node convolutional(const Node& x) {
  nn::Pass pass;
  const Node y = nn::BatchNorm("norm", 4)(nn::Conv2d("conv", 3, 4, 3, {.padding = 1})(x), pass);
  return nn::Linear("head", 4 * 3 * 3, 5)(flatten(max_pool2d(relu(y), 2), 1));
}

Node transformer(const Node& x) {
  const Node normed = nn::LayerNorm("norm", 8)(x);
  const Node heads = swapaxes(reshape(normed, {dim(x, 0), dim(x, 1), 2, 4}), 1, 2);
  const Node mixed = attention(heads, heads * 0.5, heads, {.causal = true});
  return gelu(nn::Linear("out", 8, 8)(reshape(swapaxes(mixed, 1, 2), {dim(x, 0), dim(x, 1), 8})));
}

Node scanned(const Node& x, bool reverse) {
  const nn::Linear mix("mix", 3, 3);
  const auto step = [&](const Nodes& carries, const Nodes& rows) {
    const Node next = tanh(mix(carries[0]) + rows[0]);
    return ScanResult{{next}, {next * 2}};
  };
  const ScanResult result = scan(step, {full({3}, 0)}, {x}, {.reverse = reverse});
  return result.stacked[0] + result.carry[0];
}

Node until_small(const Node& x) {
  const auto is_large = [](const Nodes& c) { return reduce_max(abs(c[0])) > 0.1; };
  const auto shrink = [](const Nodes& c) { return Nodes{sin(c[0]) * 0.6}; };
  return while_loop(is_large, shrink, {x}, {.max_steps = 12})[0];
}

Node branching(const Node& x) {
  return cond(
      dim(x, 0) > 3, [&] { return Nodes{exp(x)}; }, [&] { return Nodes{x * x}; })[0];
}

Node row_by_row(const Node& x) {
  const nn::Linear mix("mix", 3, 2);
  return vmap([&](const Nodes& row) { return Nodes{softmax(mix(row[0]), 0)}; }, {x})[0];
}

// It reads its input backwards, through a view.
Node users_op(const Node& x) {
  const auto compute = [](ComputeContext& c) {
    const View& rows = c.input(0);
    View reversed = rows;
    reversed.offset += (rows.dims[0] - 1) * rows.strides[0];
    reversed.strides[0] = -rows.strides[0];
    return c.map(Expr(reversed) * 3);
  };
  return custom({x}, compute,
                [](const GradientContext& c) { return Nodes{flip(c.grad(), 0) * 3}; });
}

}  // namespace

std::vector<SaveCase> op_table_to_save(DType dtype, bool dynamic) {
  std::vector<SaveCase> cases;
  for (const OpCase& row : all_cases()) {
    // A stated limit: this gradient fails at run time if a dynamic axis turns out empty.
    if (dynamic && row.name == "prod_empty_axis") continue;
    cases.push_back({row.name, [=] { return graph_of_row(row, dtype, dynamic); }});
  }
  return cases;
}

std::vector<SaveCase> models_to_save() {
  const auto of_rows = [](const std::string& name, const std::function<Node(const Node&)>& model) {
    return model_case(name, {kAny, 3}, {5, 3}, {1, 3}, model);
  };
  return {
      model_case("convolutional", {kAny, 3, 6, 6}, {2, 3, 6, 6}, {1, 3, 6, 6}, convolutional),
      model_case("transformer", {kAny, kAny, 8}, {2, 5, 8}, {3, 1, 8}, transformer),
      model_case("lstm", {kAny, kAny, 3}, {4, 2, 3}, {1, 3, 3},
                 [](const Node& x) { return nn::Lstm("rnn", 3, 4, {.layers = 2})(x).output; }),
      of_rows("scan", [](const Node& x) { return scanned(x, false); }),
      of_rows("reverse_scan", [](const Node& x) { return scanned(x, true); }),
      of_rows("while_loop", until_small),
      of_rows("cond", branching),
      of_rows("vmap", row_by_row),
      of_rows("users_op", users_op),
      of_rows("second_derivative", [](const Node& x) { return derivative(scanned(x, false), x); }),
  };
}

}  // namespace weft
