#include <weft/graph/format.h>
#include <weft/graph/op_context.h>
#include <weft/graph/product_dims.h>
#include <weft/graph/term.h>

#include <algorithm>

namespace weft::detail {
namespace {

void require_accumulator(DType dtype) {
  if (dtype != accumulator_dtype(dtype)) fail("this kernel takes f32, f64 or i64, not {}", dtype);
}

// The rule of gather and scatter: all three agree, but for the indexed view along `axis`.
void require_indexing(const View& indexed, const View& indices, int axis) {
  require_same_dtype(indices.dtype, DType::i64);
  Extents dims = indexed.dims;
  const bool has_axis = axis >= 0 && axis < std::min(indexed.rank(), indices.rank());
  if (has_axis) dims[axis] = indices.dims[axis];
  if (!has_axis || dims != indices.dims) {
    fail("indices {} do not fit axis {} of {}", Shape(indices.dims), axis, Shape(indexed.dims));
  }
}

void require_factors(const View& a, const View& b, int depth_axes) {
  require_same_dtype(a.dtype, b.dtype);
  const int batch_axes = b.rank() - depth_axes - 1;
  if (depth_axes < 1 || batch_axes < 0 || a.rank() < b.rank() ||
      !std::equal(a.dims.begin(), a.dims.begin() + batch_axes, b.dims.begin()) ||
      !std::equal(a.dims.end() - depth_axes, a.dims.end(), b.dims.begin() + batch_axes)) {
    fail("views of {} and {} do not multiply", Shape(a.dims), Shape(b.dims));
  }
}

DType reduced_dtype(Reducer reducer, DType dtype) {
  if (reducer == Reducer::max || reducer == Reducer::min) return arithmetic_dtype(dtype);
  if (reducer != Reducer::sum && reducer != Reducer::prod) require_dtype(dtype, DTypes::floats);
  return accumulator_dtype(dtype);
}

}  // namespace

const View& OpContext::input(size_t index) const {
  if (index >= frame_.inputs.size() || frame_.inputs[index] == nullptr) {
    fail("input {} has no data: it is missing, or not declared as Use::value", index);
  }
  return *frame_.inputs[index];
}

std::vector<View> OpContext::submit(Request request) {
  request.source = frame_.source;
  return sink_.submit(request);
}

View OpContext::constant(const Tensor& value) {
  return only_result_of({request::Constant{value}, {{value.shape().extents(), value.dtype()}}});
}

View OpContext::iota(int64_t count, DType dtype) {
  if (dtype != DType::i32) require_same_dtype(dtype, DType::i64);
  return only_result_of({request::Iota{}, {{{count}, dtype}}});
}

View OpContext::reshape(const View& view, const Extents& dims) {
  return only_result_of({request::Reshape{}, {{dims, view.dtype}}, {view}});
}

View OpContext::map(const Extents& dims, const Expr& value) {
  Request request{.kind = request::Map{}, .expression = value, .domain = dims};
  request.results.push_back({dims, value.dtype()});
  return only_result_of(std::move(request));
}

View OpContext::reduce(Reducer reducer, const Extents& dims, const Expr& value,
                       const std::vector<bool>& axes) {
  if (axes.size() != dims.size()) fail("{} axis flags for the shape {}", axes.size(), Shape(dims));
  ViewType result{dims, reduced_dtype(reducer, value.dtype())};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (axes[axis]) result.dims[axis] = 1;
  }
  return only_result_of({request::Reduce{reducer, axes}, {std::move(result)}, {}, value, dims});
}

View OpContext::scan(const View& scale, const View& shift, int axis) {
  require_accumulator(shift.dtype);
  require_same_dtype(scale.dtype, shift.dtype);
  const request::Scan kind{normalize_axis(axis, shift.dims)};
  return only_result_of({kind, {{shift.dims, shift.dtype}}, {scale, shift}});
}

View OpContext::contract(const View& a, const View& b, int depth_axes) {
  require_factors(a, b, depth_axes);
  const ViewType result{product_dims(a, b, depth_axes), accumulator_dtype(a.dtype)};
  return only_result_of({request::Contract{depth_axes}, {result}, {a, b}});
}

View OpContext::uniform(const View& state, int64_t count, DType dtype) {
  if (state.dtype != DType::i64 || state.dims != Extents{2}) {
    fail("a random state is two i64, not {} {}", state.dtype, Shape(state.dims));
  }
  if (dtype != DType::f32) require_same_dtype(dtype, DType::f64);
  return only_result_of({request::Uniform{}, {{{count}, dtype}}, {state}});
}

View OpContext::gather(const View& source, const View& indices, int axis) {
  require_indexing(source, indices, axis);
  return only_result_of({request::Gather{axis}, {{indices.dims, source.dtype}}, {source, indices}});
}

View OpContext::allocate(const Extents& dims, DType dtype) {
  return only_result_of({request::Allocate{}, {{dims, dtype}}});
}

void OpContext::store(const View& destination, const Expr& value, Write write) {
  if (write == Write::add) require_dtype(destination.dtype, DTypes::numbers);
  submit({request::Store{write}, {}, {destination}, value, destination.dims});
}

void OpContext::scatter(const View& destination, const View& indices, const View& updates, int axis,
                        Write write) {
  if (write == Write::add) require_accumulator(destination.dtype);
  require_same_dtype(destination.dtype, updates.dtype);
  require_indexing(destination, indices, axis);
  submit({request::Scatter{axis, write}, {}, {destination, indices, updates}});
}

View OpContext::checked(const View& values, const Expr& valid, const std::string& message) {
  return checked(values, valid, message, Fault::invalid_value);
}

View OpContext::checked(const View& values, const Expr& valid, const std::string& message,
                        Fault fault) {
  require_dtype(valid.dtype(), DTypes::booleans);
  const ViewType result{values.dims, DType::i64};
  return only_result_of({request::Check{message, fault}, {result}, {values}, valid, values.dims});
}

View OpContext::host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
                     HostCallback callback) {
  if (!callback) fail("the host callback is empty");
  auto function = [callback = std::move(callback)](std::span<const Tensor> arguments,
                                                   std::span<Tensor> outputs) {
    callback(arguments, outputs[0]);
  };
  return host(inputs, {{dims, dtype}}, std::move(function))[0];
}

std::vector<View> OpContext::host(const std::vector<View>& inputs,
                                  const std::vector<ViewType>& outputs, HostFunction function) {
  return submit({request::Host{std::move(function)}, outputs, inputs});
}

View OpContext::collective(const std::vector<View>& parts, std::optional<int> root) {
  if (!frame_.is_collective) fail("an op that calls collective must say so in is_collective");
  if (parts.empty()) fail("a collective needs at least one part");
  if (root && (*root < 0 || *root >= ranks())) {
    fail("the root {} is not in [0, {})", *root, ranks());
  }
  ViewType result{{0}, sent_dtype(parts[0].dtype, root)};
  for (const View& part : parts) {
    require_same_dtype(sent_dtype(part.dtype, root), result.dtype);
    result.dims[0] += part.size();
  }
  return only_result_of({request::Collective{root}, {result}, parts});
}

}  // namespace weft::detail
