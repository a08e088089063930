#include <weft/graph/bundle.h>
#include <weft/graph/loop_writer.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>
#include <weft/graph/replay.h>
#include <weft/graph/term.h>
#include <weft/inspect/widened_op.h>

#include <algorithm>

namespace weft::detail {
namespace {

// Offsets and strides count elements, so a view's dtype is only a label that can be changed.
View labelled(View view, DType dtype) {
  if (is_float(view.dtype)) view.dtype = dtype;
  return view;
}

View wide(const View& view) { return labelled(view, DType::f64); }

std::vector<View> all_wide(std::vector<View> views) {
  for (View& view : views) view = wide(view);
  return views;
}

Expr wide_term(const Term& term, std::span<const Expr> operands) {
  switch (term.kind) {
    case Term::Kind::load: return wide(term.view);
    case Term::Kind::cast: return operands[0].cast(wide_dtype(term.dtype));
    case Term::Kind::apply: return Expr::apply(term.fn, {operands.begin(), operands.end()});
    case Term::Kind::literal:
    case Term::Kind::constant: break;
  }
  return {term.value, wide_dtype(term.dtype)};
}

/// The types of a widened node's inputs, with the dtypes of the original's.
class NarrowTypes {
 public:
  NarrowTypes(const ShapeContext& types, const Node& original) : types_(types.input_count()) {
    for (size_t input = 0; input < types_.size(); ++input) {
      types_[input] = types.type(input);
      types_[input].dtype = original.inputs()[input].dtype();
      pointers_.push_back(&types_[input]);
    }
  }

  ShapeContext context() const { return ShapeContext(pointers_); }

 private:
  std::vector<TensorType> types_;
  std::vector<const TensorType*> pointers_;
};

/// Passes each request on in f64, and labels its results with the dtypes that the op expects.
class Widening final : public RequestSink {
 public:
  Widening(RequestSink& wide_sink, DType& callback_dtype)
      : sink_(wide_sink), callback_dtype_(callback_dtype) {}

  void note_result(const View& view, const Node& source) override {
    sink_.note_result(wide(view), source);
  }
  std::vector<int64_t> evaluate(const View& sizes) override { return sink_.evaluate(sizes); }

  std::vector<View> submit(const Request& narrow) override {
    const bool is_callback = std::holds_alternative<request::Host>(narrow.kind);
    // An f64 draw would be another number.
    const bool is_draw = std::holds_alternative<request::Uniform>(narrow.kind);
    if (is_callback) note_rounding(narrow);
    std::vector<View> results = narrow.is<request::Loop>() ? submit_loop(LoopCall::of(narrow))
                                : is_callback || is_draw   ? submit_narrow(narrow)
                                                           : submit_wide(narrow);
    for (size_t index = 0; index < results.size(); ++index) {
      results[index] = labelled(results[index], narrow.results[index].dtype);
    }
    return results;
  }

 private:
  std::vector<View> submit_wide(Request request) {
    request.views = all_wide(std::move(request.views));
    for (ViewType& result : request.results) result.dtype = wide_dtype(result.dtype);
    if (request.expression) request.expression = fold_terms<Expr>(*request.expression, wide_term);
    if (auto* constant = std::get_if<request::Constant>(&request.kind)) {
      constant->value = constant->value.astype(request.results[0].dtype);
    }
    return sink_.submit(request);
  }

  std::vector<View> submit_narrow(Request request) {
    for (View& view : request.views) view = converted(wide(view), view.dtype, request.source);
    std::vector<View> results = sink_.submit(request);
    for (View& result : results)
      result = converted(result, wide_dtype(result.dtype), request.source);
    return results;
  }

  std::vector<View> submit_loop(LoopCall narrow) {
    // The checker may look at whole stacks.
    narrow.loop.clears_stacks = true;
    const request::Loop& loop = narrow.loop;
    LoopWriter writer(sink_, loop, narrow.source);
    Widening widening(writer, callback_dtype_);
    Replay step(*loop.tape, widening);
    const std::vector<View> arguments = narrow.arguments.all();
    std::vector<View> inputs = writer.inputs(loop.inputs.grouped(all_wide(arguments))).all();
    for (size_t index = 0; index < inputs.size(); ++index)
      inputs[index] = labelled(inputs[index], arguments[index].dtype);
    step.bind(loop.inputs.all(), inputs);
    step.run(entries_of(loop));
    return writer.finish(loop.outputs.grouped(all_wide(step.resolve(loop.outputs.all())))).all();
  }

  View converted(const View& view, DType dtype, const Node& source) {
    return OpContext(sink_, {.source = source}).map(view.dims, Expr(view).cast(dtype));
  }

  void note_rounding(const Request& callback) {
    for (const View& view : callback.views) callback_dtype_ = coarser(callback_dtype_, view.dtype);
    for (const ViewType& result : callback.results) {
      callback_dtype_ = coarser(callback_dtype_, result.dtype);
    }
  }

  RequestSink& sink_;
  DType& callback_dtype_;
};

/// What the two kinds of widened op share.
template <class Base>
class WidenedBase : public Base {
 public:
  WidenedBase(Node original, std::shared_ptr<DType> callback_dtype)
      : original_(std::move(original)), callback_dtype_(std::move(callback_dtype)) {}

  std::string name() const override { return original_.op().name(); }
  bool is_collective() const override { return original_.op().is_collective(); }

 protected:
  const Node& original() const { return original_; }

  /// Calls `compute` with a context that shows the original's dtypes.
  template <class Compute>
  auto in_narrow_context(ComputeContext& context, const Compute& compute) const {
    OpContext& wide_context = OpContext::of(context);
    const NarrowTypes narrow_types(context.types(), original_);
    const ShapeContext types = narrow_types.context();
    OpFrame frame = wide_context.frame();
    frame.types = &types;
    frame.output.dtype = original_.dtype();
    std::vector<View> inputs(frame.inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (frame.inputs[index] == nullptr) continue;
      inputs[index] = labelled(*frame.inputs[index], types.dtype(index));
      frame.inputs[index] = &inputs[index];
    }
    Widening widening(wide_context.sink(), *callback_dtype_);
    OpContext narrow_context(widening, std::move(frame));
    return compute(narrow_context);
  }

 private:
  Node original_;
  std::shared_ptr<DType> callback_dtype_;
};

class Widened final : public WidenedBase<Op> {
 public:
  using WidenedBase::WidenedBase;

  TensorType infer_shape(const ShapeContext& context) const override {
    TensorType type = original().op().infer_shape(NarrowTypes(context, original()).context());
    type.dtype = wide_dtype(type.dtype);
    return type;
  }

  View compute(ComputeContext& context) const override {
    const Op& op = original().op();
    return wide(in_narrow_context(context, [&](OpContext& narrow) { return op.compute(narrow); }));
  }
};

class WidenedBundle final : public WidenedBase<BundleOp> {
 public:
  using WidenedBase::WidenedBase;

  size_t result_count() const override { return op().result_count(); }
  bool shape_follows_from_inputs(size_t index) const override {
    return op().shape_follows_from_inputs(index);
  }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    TensorType type = op().infer_result(index, NarrowTypes(context, original()).context());
    type.dtype = wide_dtype(type.dtype);
    return type;
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    return all_wide(in_narrow_context(
        context, [&](OpContext& narrow) { return op().compute_results(narrow); }));
  }

 private:
  const BundleOp& op() const { return *bundle_op(original()); }
};

}  // namespace

DType coarser(DType a, DType b) {
  for (const DType dtype : {DType::bf16, DType::f16, DType::f32}) {
    if (a == dtype || b == dtype) return dtype;
  }
  return DType::f64;
}

Node widened(const Node& original, const std::vector<Node>& inputs,
             std::shared_ptr<DType> callback_dtype) {
  if (const std::optional<size_t> index = result_index(original))
    return result_of(inputs[0], *index);
  std::vector<Input> used;
  used.reserve(inputs.size());
  for (const Node& input : inputs) used.emplace_back(input, use_of(original, used.size()));
  std::shared_ptr<const Op> op;
  if (bundle_op(original) != nullptr) {
    op = std::make_shared<WidenedBundle>(original, std::move(callback_dtype));
  } else {
    op = std::make_shared<Widened>(original, std::move(callback_dtype));
  }
  return on_behalf_of(
      original.origin(), [&] { return make_node(op, used); }, op->name());
}

}  // namespace weft::detail
