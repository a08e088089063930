#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/graph/term.h>
#include <weft/onnx/save/buffers.h>
#include <weft/onnx/save/kernels.h>
#include <weft/onnx/save/recording.h>
#include <weft/onnx/save/scalar_functions.h>

#include <cmath>
#include <numeric>

namespace weft::detail::onnx {
namespace {

/// Goes through the requests of all probes side by side.
class KernelWriter {
 public:
  KernelWriter(Emitter& emit, const std::vector<Recording>& recordings,
               const std::function<Count(const Series&)>& formula_for)
      : emit_(emit),
        recordings_(recordings),
        formula_for_(formula_for),
        buffers_(emit, formula_for, recordings.size()) {}

  Values run(size_t input_count, const std::function<Value(size_t)>& input) {
    const auto kinds_of = [](const Recording& recording) {
      std::vector<size_t> kinds;
      for (const Request& request : recording.requests) kinds.push_back(request.kind.index());
      return kinds;
    };
    const auto kinds = in_each_probe(kinds_of);
    if (std::ranges::count(kinds, kinds[0]) != std::ssize(kinds)) Probes::refuse();

    for (size_t index = 0; index < input_count; ++index) {
      buffers_.add(series_of(in_each_probe([&](const Recording& x) { return x.buffers[index]; })),
                   [&input, index] { return input(index); });
    }
    for (current_ = 0; current_ < kinds[0].size(); ++current_)
      std::visit([&](const auto& kind) { write(kind); }, request().kind);
    Values results;
    for (size_t index = 0; index < recordings_[0].results.size(); ++index)
      results.push_back(
          buffers_.read(Views(in_each_probe([&](const Recording& x) { return x.results[index]; })))
              .value);
    return results;
  }

 private:
  template <class Get>
  std::vector<std::invoke_result_t<Get, const Recording&>> in_each_probe(const Get& get) const {
    std::vector<std::invoke_result_t<Get, const Recording&>> all;
    all.reserve(recordings_.size());
    for (const Recording& recording : recordings_) all.push_back(get(recording));
    return all;
  }

  template <class Get>
  auto of_each_request(const Get& get) const {
    return in_each_probe(
        [&](const Recording& recording) { return get(recording.requests[current_]); });
  }

  const Request& request() const { return recordings_[0].requests[current_]; }
  DType result_dtype() const { return request().results[0].dtype; }
  SeriesList result_dims() const {
    return series_of(of_each_request([](const Request& x) { return x.results[0].dims; }));
  }
  Views view(size_t index) const {
    return Views(of_each_request([&](const Request& x) { return x.views[index]; }));
  }
  Shaped operand(size_t index) { return buffers_.read(view(index)); }
  void give(const Value& result) {
    buffers_.add({emit_.cast(result, result_dtype()), result_dims()});
  }

  // A number that differs among the probes is a count, or one over a count.
  Value number(const std::vector<Number>& each, DType dtype) {
    const auto is_first = [&](const Number& x) {
      const auto a = x.as<double>();
      const auto b = each[0].as<double>();
      return (a == b && x.as<int64_t>() == each[0].as<int64_t>()) ||
             (std::isnan(a) && std::isnan(b));
    };
    if (std::ranges::all_of(each, is_first)) return emit_.number(each[0], dtype);
    const bool is_inverse = std::ranges::any_of(
        each, [](const Number& x) { return x.as<double>() != std::round(x.as<double>()); });
    Series counts;
    for (const Number& x : each) {
      const double count = is_inverse ? 1 / x.as<double>() : x.as<double>();
      if (!(std::abs(count - std::round(count)) <= 1e-6 * std::abs(count))) Probes::refuse();
      counts.push_back(convert<int64_t>(std::round(count)));
    }
    const Value count = emit_.cast(emit_.scalar(formula_for_(counts)), dtype);
    return is_inverse ? emit_.op("Reciprocal", {count}) : count;
  }

  /// The request's expression, over its whole domain.
  Shaped expression() {
    const auto terms = of_each_request([](const Request& request) {
      std::vector<const Term*> list;
      fold_terms<const Term*>(*request.expression, [&](const Term& term, auto /*operands*/) {
        return list.emplace_back(&term);
      });
      return list;
    });
    std::unordered_map<const Term*, Shaped> written;
    for (size_t index = 0; index < terms[0].size(); ++index) {
      const Term& term = *terms[0][index];
      std::vector<View> loads;
      std::vector<Number> numbers;
      for (const std::vector<const Term*>& list : terms) {
        if (list.size() != terms[0].size() || list[index]->kind != term.kind ||
            list[index]->fn != term.fn)
          Probes::refuse();
        loads.push_back(list[index]->view);
        numbers.push_back(list[index]->value);
      }
      Shaped result;
      Values operands;
      for (const Expr& operand : term.operands) {
        operands.push_back(written.at(&operand.term()).value);
        result.dims = buffers_.broadcast(result.dims, written.at(&operand.term()).dims);
      }
      switch (term.kind) {
        case Term::Kind::load: result = buffers_.read_distinct(Views(loads)); break;
        case Term::Kind::literal:
        case Term::Kind::constant: result.value = number(numbers, term.dtype); break;
        case Term::Kind::cast: result.value = emit_.cast(operands[0], term.dtype); break;
        case Term::Kind::apply: result.value = write_function(emit_, term.fn, operands); break;
      }
      written.emplace(&term, result);
    }
    return buffers_.expanded(written.at(terms[0].back()),
                             series_of(of_each_request([](const Request& x) { return x.domain; })));
  }

  void write(const request::Constant& kind) {
    const auto tensors =
        of_each_request([](const Request& x) { return std::get<request::Constant>(x.kind).value; });
    const auto is_first = [&](const Tensor& x) {
      return x.shape() == kind.value.shape() && std::ranges::equal(x.bytes(), kind.value.bytes());
    };
    if (std::ranges::all_of(tensors, is_first)) return give(emit_.constant(kind.value));
    std::vector<Number> numbers;
    for (const Tensor& tensor : tensors) {
      if (tensor.shape() != kind.value.shape() || tensor.size() != 1) Probes::refuse();
      numbers.emplace_back(tensor.item<double>());
    }
    give(buffers_.reshaped({number(numbers, result_dtype()), {}}, result_dims()).value);
  }

  void write(const request::Iota& /*kind*/) {
    give(emit_.op(
        "Range", {emit_.scalar(0), emit_.scalar(formula_for_(result_dims()[0])), emit_.scalar(1)}));
  }

  void write(const request::Reshape& /*kind*/) {
    give(buffers_.reshaped(operand(0), result_dims()).value);
  }

  void write(const request::Map& /*kind*/) {
    const Term& term = request().expression->term();
    const Term& inner = term.kind == Term::Kind::cast ? term.operands[0].term() : term;
    const bool is_number = inner.kind == Term::Kind::constant || inner.kind == Term::Kind::literal;
    if (is_number && inner.value.as<double>() == 1) ones_.insert(buffers_.count());
    give(expression().value);
  }

  void write(const request::Reduce& kind) {
    Extents listed;
    for (size_t axis = 0; axis < kind.axes.size(); ++axis) {
      if (kind.axes[axis]) listed.push_back(static_cast<int64_t>(axis));
    }
    const auto reduced = [&](const char* type, const Value& x) {
      return listed.empty() ? x : emit_.op(type, {x, emit_.vector(listed)});
    };
    give(in_wide_dtype(emit_, emit_.cast(expression().value, result_dtype()), [&](Value x) {
      switch (kind.reducer) {
        case Reducer::sum: return reduced("ReduceSum", x);
        case Reducer::prod: return reduced("ReduceProd", x);
        case Reducer::max: return reduced("ReduceMax", x);
        case Reducer::min: return reduced("ReduceMin", x);
        case Reducer::mean: return reduced("ReduceMean", x);
        case Reducer::logsumexp: return reduced("ReduceLogSumExp", x);
        case Reducer::squared_deviations:
        case Reducer::guarded_squared_deviations:
          x = emit_.op("Sub", {x, reduced("ReduceMean", x)});
          break;
        case Reducer::guarded_squares: break;
      }
      return reduced("ReduceSum", emit_.op("Mul", {x, x}));
    }));
  }

  void write(const request::Scan& kind) {
    const int64_t axis = kind.axis;
    const Shaped shift = operand(1);
    if (ones_.contains(view(0).buffer))
      return give(emit_.op("CumSum", {shift.value, emit_.scalar(axis)}));
    // Not a Scan, with which ONNX Runtime crashes on an empty axis.
    const auto body = std::make_shared<Graph>();
    Emitter step(emit_.draft(), *body);
    const Value index = step.input(DType::i64, {});
    step.output(step.input(DType::boolean, {}), {});
    const Value earlier = step.input(result_dtype(), Shape::unknown_rank());
    const auto row_of = [&](const Value& x) {
      return step.op("Gather", {x, index}, {{"axis", axis}});
    };
    const Value next =
        step.op("Add", {step.op("Mul", {earlier, row_of(operand(0).value)}), row_of(shift.value)});
    step.output(next, Shape::unknown_rank());
    step.output(next, Shape::unknown_rank());

    SeriesList dims = shift.dims;
    std::rotate(dims.begin(), dims.begin() + axis, dims.begin() + axis + 1);
    const Value zeros =
        buffers_.expanded({emit_.number(0, result_dtype()), {}}, {dims.begin() + 1, dims.end()})
            .value;
    const Values inputs{emit_.scalar(formula_for_(dims[0])), emit_.number(true, DType::boolean),
                        zeros};
    const Value rows = emit_.op_with_results("Loop", inputs, {{"body", body}},
                                             {result_dtype(), result_dtype()})[1];
    Extents order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
    give(emit_.op("Transpose", {emit_.reshape(rows, buffers_.counts(dims))}, {{"perm", order}}));
  }

  void write(const request::Contract& kind) {
    const Shaped a = operand(0);
    const Shaped b = operand(1);
    const SeriesList dims = result_dims();
    const auto matrices = [&](const Shaped& x, const Series& rows, const Series& columns) {
      SeriesList shape(dims.begin(), dims.end() - 2);
      shape.insert(shape.end(), {rows, columns});
      return emit_.cast(buffers_.reshaped(x, shape).value, result_dtype());
    };
    const Series depth = buffers_.product(std::span(a.dims).last(kind.depth_axes));
    give(emit_.op("MatMul", {matrices(a, dims.end()[-2], depth), matrices(b, depth, dims.back())}));
  }

  void write(const request::Gather& kind) {
    give(emit_.op("GatherElements", {operand(0).value, operand(1).value},
                  {{"axis", int64_t{kind.axis}}}));
  }

  void write(const request::Allocate& /*kind*/) {
    give(buffers_.expanded({emit_.number(0, result_dtype()), {}}, result_dims()).value);
  }

  void write(const request::Store& kind) {
    const Shaped value = expression();
    buffers_.write(view(0), {emit_.cast(value.value, view(0).dtype), value.dims}, kind.write);
  }

  void write(const request::Scatter& kind) {
    const Shaped old = operand(0);
    const Attributes attributes{
        {"axis", int64_t{kind.axis}},
        {"reduction", std::string(kind.write == Write::add ? "add" : "none")}};
    const Value result =
        emit_.op("ScatterElements", {old.value, operand(1).value, operand(2).value}, attributes);
    buffers_.write(view(0), {result, old.dims}, Write::replace);
  }

  void write(const request::Check& /*kind*/) { give(operand(0).value); }

  static void write(const request::Uniform& /*kind*/) { fail("random draws cannot be saved"); }
  static void write(const request::Host& /*kind*/) { fail("a callback cannot be saved"); }
  static void write(const request::Routine& /*kind*/) {
    fail("ONNX has no such factorisation or special function");
  }
  static void write(const request::Collective& /*kind*/) { fail("a collective cannot be saved"); }
  static void write(const request::Loop& /*kind*/) { fail("this kind of loop cannot be saved"); }

  Emitter& emit_;
  const std::vector<Recording>& recordings_;
  std::function<Count(const Series&)> formula_for_;
  Buffers buffers_;
  std::set<size_t> ones_;  // The buffers that hold nothing but 1.
  size_t current_ = 0;
};

}  // namespace

Values write_kernels(GraphWriter& writer, const Node& node, const std::vector<size_t>& wanted) {
  Probes probes(writer, node,
                [&](const ShapeContext& types) { const Recording trial(node, types, wanted); });
  std::vector<Recording> recordings;
  probes.for_each([&](const ShapeContext& types) { recordings.emplace_back(node, types, wanted); });
  KernelWriter kernels(writer.emit, recordings,
                       [&](const Series& series) { return probes.formula_for(series); });
  Values results =
      kernels.run(node.inputs().size(), [&](size_t input) { return probes.input(input); });
  // An op that gives floats in the shape of an input which it does not read is a gradient.
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    const auto has_its_shape = [&](const Recording& x) {
      return x.results[0].dims == x.buffers[input];
    };
    if (use_of(node, input) == Use::shape_only && probes.may_broadcast(input) &&
        is_float(results[0].dtype) && std::ranges::all_of(recordings, has_its_shape))
      results[0] = writer.gradient_for(node.inputs()[input], results[0]);
  }
  return results;
}

Value write_pointwise(GraphWriter& writer, const Node& node) {
  std::vector<TensorType> scalars;
  for (const Node& input : node.inputs()) scalars.push_back({{}, input.dtype()});
  std::vector<const TensorType*> types;
  types.reserve(scalars.size());
  for (const TensorType& type : scalars) types.push_back(&type);
  const std::vector recordings{Recording(node, ShapeContext(types), {})};
  KernelWriter kernels(writer.emit, recordings, [](const Series& series) { return series[0]; });
  return kernels.run(types.size(),
                     [&](size_t input) { return writer.value_of(node.inputs()[input]); })[0];
}

}  // namespace weft::detail::onnx
