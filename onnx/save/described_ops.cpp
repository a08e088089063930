// The ops that ONNX has too.
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/onnx/save/buffers.h>
#include <weft/onnx/save/kernels.h>
#include <weft/onnx/save/scalar_functions.h>
#include <weft/ops/detail/description.h>

namespace weft::detail::onnx {
namespace {

Extents twice(Extents padding) {
  padding.reserve(2 * padding.size());
  std::copy_n(padding.begin(), padding.size(), std::back_inserter(padding));
  return padding;
}

class DescribedWriter {
 public:
  DescribedWriter(GraphWriter& writer, const Node& node)
      : writer_(writer), emit_(writer.emit), node_(node) {}

  Value operator()(const described::ByKernels& /*op*/) { return write_kernels(writer_, node_)[0]; }
  Value operator()(const described::Pointwise& /*op*/) { return write_pointwise(writer_, node_); }
  Value operator()(const described::As& op) { return writer_.value_of(op.node); }
  Value operator()(const described::Sigmoid& /*op*/) { return emit_.op("Sigmoid", {wide(0)}); }

  Value operator()(const described::Relu& /*op*/) {
    return is_float(node_.dtype()) ? emit_.op("Relu", {wide(0)}) : write_pointwise(writer_, node_);
  }

  Value operator()(const described::Lengths& op) {
    const Node& x = node_.inputs()[0];
    if (op.axis) return emit_.scalar(writer_.length_of(x, *op.axis));
    return x.shape().is_fixed() ? emit_.vector(x.shape().extents())
                                : emit_.op("Shape", {input(0)}, {}, DType::i64);
  }

  Value operator()(const described::Range& op) {
    const Counts ends = writer_.counts_of(op.ends);
    return emit_.op("Range", {emit_.scalar(ends[0]), emit_.scalar(ends[1]), emit_.scalar(op.step)});
  }

  Value operator()(const described::Reshape& op) {
    const Shape& shape = node_.shape();
    const auto is_dynamic = [](const Dim& length) { return !length.is_fixed(); };
    const bool follows = shape.has_rank() && std::ranges::count_if(shape.dims(), is_dynamic) == 1 &&
                         shape.element_count() != 0;
    if (!follows)
      return emit_.reshape(input(0), op.sizes && !shape.is_fixed() ? writer_.counts_of(*op.sizes)
                                                                   : lengths_by(op.rule));
    Counts dims;
    for (const Dim& length : shape.dims())
      dims.emplace_back(length.is_fixed() ? length.value() : -1);
    return emit_.reshape(input(0), dims);
  }

  Value operator()(const described::Squeeze& op) {
    if (node_.shape().has_rank() && node_.shape() == node_.inputs()[0].shape()) return input(0);
    return emit_.op("Squeeze", {input(0), emit_.vector(writer_.counts_of(op.axes))});
  }

  Value operator()(const described::Broadcast& op) {
    const Value x = op.add_axes.empty()
                        ? input(0)
                        : emit_.op("Unsqueeze", {input(0), emit_.vector(op.add_axes)});
    return emit_.expand(x, lengths_by(op.target));
  }

  Value operator()(const described::SumToShape& op) {
    const Node& x = node_.inputs()[0];
    const Counts target = lengths_by(op.target);
    std::vector<bool> is_added(x.shape().rank());
    std::fill_n(is_added.begin(), is_added.size() - target.size(), true);
    if (!op.add_axes.empty()) is_added = axis_mask(op.add_axes, x.shape());
    Counts kept;
    auto next = target.begin();
    for (const bool is_dropped : is_added) kept.push_back(is_dropped ? 1 : *next++);
    return emit_.reshape(emit_.summed_to(input(0), writer_.lengths_of(x), kept), target);
  }

  Value operator()(const described::Transpose& op) {
    if (std::ranges::is_sorted(op.order)) return input(0);
    return emit_.op("Transpose", {input(0)}, {{"perm", Extents(op.order.begin(), op.order.end())}});
  }

  Value operator()(const described::Concat& op) {
    Values parts;
    for (const Node& part : node_.inputs()) parts.push_back(writer_.value_of(part));
    return emit_.op("Concat", parts, {{"axis", op.axis}});
  }

  Value operator()(const described::Slice& op) {
    if (op.axes.empty()) return input(0);
    const auto [starts, stops] = starts_and_stops(op.ends);
    return emit_.op("Slice", {input(0), emit_.vector(starts), emit_.vector(stops),
                              emit_.vector(op.axes), emit_.vector(op.steps)});
  }

  Value operator()(const described::Pad& op) {
    auto [widths, stops] = starts_and_stops(op.ends);
    if (stops.empty()) return input(0);
    const Counts shape = writer_.counts_of(op.shape);
    for (size_t axis = 0; axis < stops.size(); ++axis)
      widths.push_back(emit_.sum(shape[axis], emit_.product(stops[axis], -1)));
    const Value all_widths = emit_.vector(widths);
    const Value fill = emit_.number(op.value, node_.dtype());
    return in_wide_dtype(emit_, input(0), [&](const Value& x) {
      return emit_.op("Pad", {x, all_widths, emit_.cast(fill, x.dtype)});
    });
  }

  Value operator()(const described::Gather& op) {
    return emit_.op("Gather", {input(0), emit_.cast(input(1), DType::i64)}, {{"axis", op.axis}});
  }

  Value operator()(const described::Ranking& op) {
    const Values inputs{input(0), emit_.vector(writer_.counts_of(op.count))};
    return emit_.op_with_results("TopK", inputs, {{"largest", int64_t{op.descending}}},
                                 {inputs[0].dtype, DType::i64})[1];
  }

  Value operator()(const described::MatMul& /*op*/) {
    const DType dtype = accumulator_dtype(node_.dtype());
    return emit_.op("MatMul", {emit_.cast(input(0), dtype), emit_.cast(input(1), dtype)});
  }

  Value operator()(const described::Einsum& op) {
    Values operands;
    for (size_t index = 0; index + (op.is_gradient ? 1 : 0) < node_.inputs().size(); ++index)
      operands.push_back(emit_.cast(input(index), accumulator_dtype(node_.dtype())));
    const Value result = emit_.op("Einsum", operands, {{"equation", op.equation}});
    return op.is_gradient ? writer_.gradient_for(node_.inputs().back(), result) : result;
  }

  Value operator()(const described::Softmax& op) {
    return emit_.op(op.is_logarithm ? "LogSoftmax" : "Softmax", {input(0)},
                    {{"axis", int64_t{op.axis}}});
  }

  Value operator()(const described::Convolution& op) {
    Attributes attributes{{"strides", op.stride},
                          {"pads", twice(op.padding)},
                          {"dilations", op.dilation},
                          {"group", op.groups}};
    const Values operands{wide(op.x), wide(op.weight)};
    if (!op.is_transposed) return emit_.op("Conv", operands, attributes);
    if (std::ranges::equal(op.output_padding, op.stride, std::less())) {
      attributes["output_padding"] = op.output_padding;
      return emit_.op("ConvTranspose", operands, attributes);
    }
    // ONNX Runtime takes no output padding as long as the stride.
    Extents& cropped = std::get<Extents>(attributes["pads"]);
    Extents zeros(cropped.size() + 4);
    for (size_t from_end = 1; from_end <= op.stride.size(); ++from_end) {
      int64_t& crop = cropped[cropped.size() - from_end];
      const int64_t growth = op.output_padding[op.stride.size() - from_end] - crop;
      crop = std::max<int64_t>(-growth, 0);
      zeros[zeros.size() - from_end] = std::max<int64_t>(growth, 0);
    }
    return emit_.op("Pad", {emit_.op("ConvTranspose", operands, attributes), emit_.vector(zeros)});
  }

  Value operator()(const described::Pool& op) {
    const auto listed = [&](int64_t WindowAxis::*setting) {
      Extents settings;
      for (const WindowAxis& along : op.window) settings.push_back(along.*setting);
      return settings;
    };
    Attributes attributes{{"kernel_shape", listed(&WindowAxis::size)},
                          {"strides", listed(&WindowAxis::stride)},
                          {"pads", twice(listed(&WindowAxis::padding))},
                          {"ceil_mode", int64_t{op.window[0].ceil_mode}}};
    if (op.is_mean) attributes["count_include_pad"] = int64_t{op.counts_padding};
    if (!op.is_mean) attributes["dilations"] = listed(&WindowAxis::dilation);
    return emit_.op(op.is_mean ? "AveragePool" : "MaxPool", {wide(0)}, attributes);
  }

  // The eps of these two is f32 in ONNX, so in f64 their parts are written.
  Value operator()(const described::LayerNorm& op) {
    if (node_.dtype() == DType::f64) return input(0);
    Values inputs{wide(op.x), wide(op.gain)};
    if (op.bias.has_value()) inputs.push_back(wide(op.bias));
    return emit_.op(
        "LayerNormalization", inputs,
        {{"axis", int64_t{-op.gain.shape().rank()}}, {"epsilon", static_cast<float>(op.eps)}});
  }

  Value operator()(const described::BatchNorm& op) {
    if (node_.dtype() == DType::f64) return input(0);
    const Values inputs{wide(op.x), wide(op.gain), wide(op.bias), wide(op.mean), wide(op.variance)};
    return emit_.op("BatchNormalization", inputs, {{"epsilon", static_cast<float>(op.eps)}});
  }

 private:
  Value input(size_t index) { return writer_.value_of(node_.inputs()[index]); }
  Value wide(const Node& x) { return emit_.widened(writer_.value_of(x)); }
  Value wide(size_t index) { return wide(node_.inputs()[index]); }

  std::pair<Counts, Counts> starts_and_stops(const Sizes& ends) {
    std::pair<Counts, Counts> both;
    const Counts all = writer_.counts_of(ends);
    for (size_t index = 0; index < all.size(); ++index)
      (index % 2 == 0 ? both.first : both.second).push_back(all[index]);
    return both;
  }

  // Those of the node itself.
  Counts lengths_by(const ShapeRule& rule) {
    if (node_.shape().is_fixed()) {
      const Extents fixed = node_.shape().extents();
      return {fixed.begin(), fixed.end()};
    }
    Probes probes(writer_, node_, [&](const ShapeContext& types) { rule(types).extents(); });
    std::vector<Extents> shapes;
    probes.for_each([&](const ShapeContext& types) { shapes.push_back(rule(types).extents()); });
    Counts lengths;
    for (const Series& series : series_of(shapes)) lengths.push_back(probes.formula_for(series));
    return lengths;
  }

  GraphWriter& writer_;
  Emitter& emit_;
  const Node& node_;
};

}  // namespace

Value write_described(GraphWriter& writer, const Node& node) {
  return writer.emit.cast(std::visit(DescribedWriter(writer, node), description_of(node)),
                          node.dtype());
}

}  // namespace weft::detail::onnx
