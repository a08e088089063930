#include <weft/graph/compute_context.h>
#include <weft/graph/node_data.h>
#include <weft/graph/term.h>
#include <weft/inspect/widened_op.h>

#include <algorithm>
#include <unordered_map>

namespace weft::detail {
namespace {

// Offsets and strides count elements, so a view's dtype is only a label that can be changed.
View labelled(View view, DType dtype) {
  if (is_float(view.dtype)) view.dtype = dtype;
  return view;
}

View wide(const View& view) { return labelled(view, DType::f64); }

Expr wide_term(const Term& term, std::vector<Expr> operands) {
  switch (term.kind) {
    case Term::Kind::load: return wide(term.view);
    case Term::Kind::cast: return operands[0].cast(wide_dtype(term.dtype));
    case Term::Kind::apply: return Expr::apply(term.fn, std::move(operands));
    case Term::Kind::literal:
    case Term::Kind::constant: break;
  }
  return {term.value, wide_dtype(term.dtype)};
}

Expr wide(const Expr& expr) {
  std::unordered_map<const Term*, Expr> done;
  std::vector<const Term*> stack{&expr.term()};
  while (!stack.empty()) {
    const Term* term = stack.back();
    std::vector<Expr> operands;
    for (const Expr& operand : term->operands) {
      const auto found = done.find(&operand.term());
      if (found == done.end()) {
        stack.push_back(&operand.term());
      } else {
        operands.push_back(found->second);
      }
    }
    if (operands.size() < term->operands.size()) continue;
    done.emplace(term, wide_term(*term, std::move(operands)));
    stack.pop_back();
  }
  return done.at(&expr.term());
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

/// Widens each request of an op, and labels the result with the dtype that the op expects.
class WideningContext final : public ComputeContext {
 public:
  WideningContext(ComputeContext& inner, const Node& original, DType& callback_dtype)
      : inner_(inner),
        original_(original),
        callback_dtype_(callback_dtype),
        narrow_types_(inner.types(), original),
        types_(narrow_types_.context()) {}

  const ShapeContext& types() const override { return types_; }
  const Extents& output_dims() const override { return inner_.output_dims(); }
  DType output_dtype() const override { return original_.dtype(); }

  const View& input(size_t index) const override {
    const View& view = inner_.input(index);
    return inputs_.try_emplace(index, labelled(view, types_.dtype(index))).first->second;
  }

  View constant(const Tensor& value) override {
    return labelled(inner_.constant(value.astype(wide_dtype(value.dtype()))), value.dtype());
  }

  View iota(int64_t count, DType dtype) override { return inner_.iota(count, dtype); }

  View reshape(const View& view, const Extents& dims) override {
    return labelled(inner_.reshape(wide(view), dims), view.dtype);
  }

  View map(const Extents& dims, const Expr& value) override {
    return labelled(inner_.map(dims, wide(value)), value.dtype());
  }

  View reduce(Reducer reducer, const Extents& dims, const Expr& value,
              const std::vector<bool>& axes) override {
    return labelled(inner_.reduce(reducer, dims, wide(value), axes),
                    arithmetic_dtype(value.dtype()));
  }

  View scan(const View& scale, const View& shift, int axis) override {
    return labelled(inner_.scan(wide(scale), wide(shift), axis), shift.dtype);
  }

  View contract(const View& a, const View& b, int depth_axes) override {
    return labelled(inner_.contract(wide(a), wide(b), depth_axes), arithmetic_dtype(a.dtype));
  }

  // An f64 draw would be another number.
  View uniform(const View& state, int64_t count, DType dtype) override {
    const Expr drawn = inner_.uniform(state, count, dtype);
    return labelled(inner_.map({count}, drawn.cast(DType::f64)), dtype);
  }

  View gather(const View& source, const View& indices, int axis) override {
    return labelled(inner_.gather(wide(source), indices, axis), source.dtype);
  }

  View allocate(const Extents& dims, DType dtype) override {
    return labelled(inner_.allocate(dims, wide_dtype(dtype)), dtype);
  }

  void store(const View& destination, const Expr& value, Write request) override {
    inner_.store(wide(destination), wide(value), request);
  }

  void scatter(const View& destination, const View& indices, const View& updates, int axis,
               Write request) override {
    inner_.scatter(wide(destination), indices, wide(updates), axis, request);
  }

  View checked(const View& values, const Expr& valid, const std::string& message) override {
    return inner_.checked(wide(values), wide(valid), message);
  }

  View host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
            HostCallback callback) override {
    std::vector<View> narrowed;
    narrowed.reserve(inputs.size());
    callback_dtype_ = coarser(callback_dtype_, dtype);
    for (const View& view : inputs) {
      narrowed.push_back(inner_.map(view.dims, Expr(wide(view)).cast(view.dtype)));
      callback_dtype_ = coarser(callback_dtype_, view.dtype);
    }
    const Expr result = inner_.host(narrowed, dims, dtype, std::move(callback));
    return labelled(inner_.map(dims, result.cast(wide_dtype(dtype))), dtype);
  }

  int rank() const override { return inner_.rank(); }
  int ranks() const override { return inner_.ranks(); }

  View collective(const std::vector<View>& parts, std::optional<int> root) override {
    std::vector<View> widened(parts.size());
    std::ranges::transform(parts, widened.begin(), [](const View& part) { return wide(part); });
    const View result = inner_.collective(widened, root);
    return labelled(result, root ? parts[0].dtype : arithmetic_dtype(parts[0].dtype));
  }

 private:
  ComputeContext& inner_;
  const Node& original_;
  DType& callback_dtype_;
  const NarrowTypes narrow_types_;
  const ShapeContext types_;
  mutable std::unordered_map<size_t, View> inputs_;
};

class Widened final : public Op {
 public:
  Widened(Node original, std::shared_ptr<DType> callback_dtype)
      : original_(std::move(original)), callback_dtype_(std::move(callback_dtype)) {}

  std::string name() const override { return original_.op().name(); }
  bool is_collective() const override { return original_.op().is_collective(); }

  TensorType infer_shape(const ShapeContext& context) const override {
    TensorType type = original_.op().infer_shape(NarrowTypes(context, original_).context());
    type.dtype = wide_dtype(type.dtype);
    return type;
  }

  View compute(ComputeContext& context) const override {
    WideningContext widening(context, original_, *callback_dtype_);
    return wide(original_.op().compute(widening));
  }

 private:
  Node original_;
  std::shared_ptr<DType> callback_dtype_;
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
  std::vector<Input> used;
  used.reserve(inputs.size());
  for (const Node& input : inputs) used.emplace_back(input, use_of(original, used.size()));
  const auto op = std::make_shared<Widened>(original, std::move(callback_dtype));
  return on_behalf_of(
      original.origin(), [&] { return make_node(op, used); }, op->name());
}

}  // namespace weft::detail
