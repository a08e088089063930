#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/term.h>
#include <weft/runtime/ir/stage_builder.h>
#include <weft/runtime/ir/view_algebra.h>
#include <weft/runtime/lower/recorder.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::detail {
namespace {

using Kind = Instruction::Kind;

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

Number identity_of(Reducer reducer, DType dtype) {
  if (reducer == Reducer::prod) return 1;
  if (reducer == Reducer::sum || reducer == Reducer::squared_deviations) return 0;
  const double infinity = std::numeric_limits<double>::infinity();
  const double extreme = reducer == Reducer::min ? infinity : -infinity;
  if (dtype == DType::boolean) return extreme > 0;
  if (is_float(dtype)) return extreme;
  return visit_dtype(dtype, [&]<class T>(T) { return convert<int64_t>(convert<T>(extreme)); });
}

// The stage that does nothing with a core's result but store it.
Stage core_stage(const Extents& dims, DType dtype) {
  return {.dims = dims, .code = {{Kind::core, dtype}}, .result = 0};
}

size_t hash_of(const Kernel& kernel) {
  size_t hash = kernel.core.index();
  const auto mix = [&](uint64_t value) { hash = (hash ^ value ^ (hash >> 29)) * 0x100000001b3U; };
  for_each_read(kernel, [&](const View& view) {
    mix(view.buffer);
    mix(view.offset);
  });
  for (const Instruction& instruction : kernel.after.code) {
    mix(instruction.bits + static_cast<uint64_t>(instruction.fn));
  }
  return hash;
}

bool same_work(const Kernel& a, const Kernel& b) {
  return a.core == b.core && a.operands == b.operands && a.before == b.before &&
         a.after.dims == b.after.dims && a.after.loads == b.after.loads &&
         a.after.code == b.after.code && a.pinned == b.pinned;
}

}  // namespace

View Recorder::compute(const Node& node, const ShapeContext& types,
                       std::span<const View* const> inputs, const TensorType& output) {
  node_ = node;
  types_ = &types;
  inputs_ = inputs;
  output_dims_ = output.shape.extents();
  unread_allocations_.clear();
  const auto first_own_buffer = std::ssize(list_.buffers);
  View view = node.op().compute(*this);
  if (view.buffer >= first_own_buffer && !view.is_contiguous() && !is_broadcast(view)) {
    laid_out_.insert(view.buffer);
  }
  if (view.buffer < 0) fail("compute returned an empty View");
  if (view.dims != output_dims_ || view.dtype != output.dtype) {
    fail("compute gave {} {}, but infer_shape promised {} {}", view.dtype, Shape(view.dims),
         output.dtype, output.shape);
  }
  return view;
}

const View& Recorder::input(size_t index) const {
  if (index >= inputs_.size() || inputs_[index] == nullptr) {
    fail("input {} has no data: it is missing, or not declared as Use::value", index);
  }
  return *inputs_[index];
}

View Recorder::constant(const Tensor& value) {
  View view = list_.add_buffer(value.shape().extents(), value.dtype());
  list_.buffers.back().kind = Buffer::Kind::constant;
  list_.buffers.back().value = value;
  return view;
}

View Recorder::iota(int64_t count, DType dtype) {
  if (dtype != DType::i32) require_same_dtype(dtype, DType::i64);
  View& view = iotas_[{count, dtype}];
  if (view.buffer < 0) {
    view = list_.add_buffer({count}, dtype);
    list_.buffers.back().kind = Buffer::Kind::iota;
  }
  return view;
}

View Recorder::reshape(const View& view, const Extents& dims) {
  const std::optional<View> lazy = view.reshape(dims);
  if (lazy && lazy_reshape_) return *lazy;
  const View copied = copy(view, !lazy_reshape_);
  list_.buffers[copied.buffer].is_copy = true;
  return *copied.reshape(dims);
}

View Recorder::map(const Extents& dims, const Expr& value) {
  Stage stage = stage_for(dims, value);
  if (element_count(dims) == 0) return list_.add_buffer(dims, value.dtype());
  const Instruction& last = stage.code[stage.result];
  if (last.kind == Kind::load) return stage.loads[last.args[0]];
  if (last.kind == Kind::constant) {
    Tensor scalar = Tensor::empty({}, last.dtype);
    std::memcpy(scalar.bytes().data(), &last.bits, scalar.bytes().size());
    return constant(scalar).broadcast_to(dims);
  }
  // Along an axis where nothing varies, compute once and broadcast.
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const auto varies = [&](const View& load) { return load.strides[axis] != 0; };
    if (std::ranges::any_of(stage.loads, varies)) continue;
    stage.dims[axis] = 1;
    for (View& load : stage.loads) load.dims[axis] = 1;
  }
  const auto leads = [&](const View& load) {
    return laid_out_.contains(load.buffer) && !is_broadcast(load);
  };
  const auto lead = std::ranges::find_if(stage.loads, leads);
  if (lead == stage.loads.end()) {
    return issue({.core = Map{}, .after = stage}, stage.dims, value.dtype()).broadcast_to(dims);
  }
  const std::vector<int> order = memory_order(*lead);
  for (View& load : stage.loads) load = load.transpose(order);
  stage.dims = stage.loads[0].dims;
  const View result = issue({.core = Map{}, .after = stage}, stage.dims, value.dtype());
  return result.transpose(inverse_of(order)).broadcast_to(dims);
}

View Recorder::reduce(Reducer reducer, const Extents& dims, const Expr& value,
                      const std::vector<bool>& axes) {
  if (axes.size() != dims.size()) fail("{} axis flags for the shape {}", axes.size(), Shape(dims));
  const bool selects = reducer == Reducer::max || reducer == Reducer::min;
  const bool accumulates = reducer == Reducer::sum || reducer == Reducer::prod;
  if (!selects && !accumulates) require_dtype(value.dtype(), DTypes::floats);
  const DType dtype = selects ? arithmetic_dtype(value.dtype()) : accumulator_dtype(value.dtype());
  Extents kept = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (axes[axis]) kept[axis] = 1;
  }
  if (element_count(dims) == 0) return map(kept, Expr(identity_of(reducer, dtype), dtype));
  if (kept == dims && reducer != Reducer::squared_deviations) return map(dims, value.cast(dtype));
  return issue({.core = Reduce{reducer, axes},
                .before = stage_for(dims, value.cast(dtype)),
                .after = core_stage(kept, dtype)},
               kept, dtype);
}

View Recorder::scan(const View& scale, const View& shift, int axis) {
  require_accumulator(shift.dtype);
  require_same_dtype(scale.dtype, shift.dtype);
  const Scan core{normalize_axis(axis, shift.dims)};
  return issue({core, {in_memory(scale).broadcast_to(shift.dims), in_memory(shift)}}, shift.dims,
               shift.dtype);
}

View Recorder::contract(const View& a, const View& b, int depth_axes) {
  require_same_dtype(a.dtype, b.dtype);
  const int batch_axes = b.rank() - depth_axes - 1;
  if (depth_axes < 1 || batch_axes < 0 || a.rank() < b.rank() ||
      !std::equal(a.dims.begin(), a.dims.begin() + batch_axes, b.dims.begin()) ||
      !std::equal(a.dims.end() - depth_axes, a.dims.end(), b.dims.begin() + batch_axes)) {
    fail("views of {} and {} do not multiply", Shape(a.dims), Shape(b.dims));
  }
  const DType dtype = accumulator_dtype(a.dtype);
  const Extents dims = product_dims({depth_axes}, a, b);
  if (a.size() == 0) return map(dims, Expr(0, dtype));
  if (a.rank() == b.rank() && depth_axes == 1 &&
      std::min({a.dims.back(), b.dims.back(), dims[batch_axes]}) == 1) {
    return sum_of_products(a, b, dims);
  }
  const auto widened = [&](const View& x) { return in_memory(map(x.dims, Expr(x).cast(dtype))); };
  return issue({.core = Matmul{depth_axes},
                .operands = {widened(a), widened(b)},
                .after = core_stage(dims, dtype)},
               dims, dtype);
}

// With a single row, column or term no element is used often enough to pay for packing. The other
// kernels read each once, and a single term is a map that fuses.
View Recorder::sum_of_products(const View& a, const View& b, const Extents& dims) {
  const DType dtype = accumulator_dtype(a.dtype);
  Extents terms = a.dims;
  terms.push_back(1);
  const Expr left = Expr(*a.reshape(terms)).cast(dtype);
  terms.back() = b.dims.back();
  Extents spread = terms;
  spread[a.rank() - 2] = 1;
  std::vector<bool> depth(terms.size());
  depth[a.rank() - 1] = true;
  return *reduce(Reducer::sum, terms, left * Expr(*b.reshape(spread)).cast(dtype), depth)
              .reshape(dims);
}

View Recorder::uniform(const View& state, int64_t count, DType dtype) {
  if (state.dtype != DType::i64 || state.dims != Extents{2}) {
    fail("a random state is two i64, not {} {}", state.dtype, Shape(state.dims));
  }
  if (dtype != DType::f32) require_same_dtype(dtype, DType::f64);
  return issue({Uniform{count, dtype}, {in_memory(state)}}, {count}, dtype);
}

View Recorder::gather(const View& source, const View& indices, int axis) {
  require_indexing(source, indices, axis);
  return issue({Gather{axis}, {in_memory(source), in_memory(indices)}}, indices.dims, source.dtype);
}

View Recorder::allocate(const Extents& dims, DType dtype) {
  View view = list_.add_buffer(dims, dtype);
  list_.buffers.back().assembled = true;
  unread_allocations_.push_back(view.buffer);
  return view;
}

void Recorder::store(const View& destination, const Expr& value, Write request) {
  if (request == Write::add) require_dtype(destination.dtype, DTypes::numbers);
  Stage stage = stage_for(destination.dims, value.cast(destination.dtype));
  stage.stores.push_back({destination, std::exchange(stage.result, -1), request});
  if (destination.size() == 0) return;
  append({.core = Map{}, .after = std::move(stage)});
  require_writable(destination);
}

void Recorder::scatter(const View& destination, const View& indices, const View& updates, int axis,
                       Write request) {
  if (request == Write::add) require_accumulator(destination.dtype);
  require_same_dtype(destination.dtype, updates.dtype);
  require_indexing(destination, indices, axis);
  if (indices.size() == 0) return;
  append({Scatter{axis, request},
          {in_memory(indices), in_memory(updates).broadcast_to(indices.dims)},
          destination});
  require_writable(destination);
}

View Recorder::checked(const View& values, const Expr& valid, const std::string& message) {
  require_dtype(valid.dtype(), DTypes::booleans);
  const auto dense = [&](const Expr& value) {
    const View view = in_memory(map(values.dims, value));
    return view.is_contiguous() ? view : copy(view);
  };
  return issue({Check{message}, {dense(Expr(values).cast(DType::i64)), dense(valid)}}, values.dims,
               DType::i64);
}

View Recorder::host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
                    HostCallback callback) {
  if (!callback) fail("the host callback is empty");
  Kernel kernel{Host{std::move(callback)}};
  for (const View& input : inputs) {
    kernel.operands.push_back(input.is_contiguous() ? in_memory(input) : copy(input));
  }
  return issue(std::move(kernel), dims, dtype);
}

View Recorder::collective(const std::vector<View>& parts, std::optional<int> root) {
  if (!node_.op().is_collective()) fail("an op that calls collective must say so in is_collective");
  if (parts.empty()) fail("a collective needs at least one part");
  if (root && (*root < 0 || *root >= ranks()))
    fail("the root {} is not in [0, {})", *root, ranks());
  int64_t count = 0;
  for (const View& part : parts) count += part.size();
  // Each rank gets an equal share, and MPI counts in int.
  const int64_t padded = round_up(count, ranks());
  if (ranks() > 1 && padded > std::numeric_limits<int>::max()) {
    fail("{} elements are too many for one exchange, which takes under 2^31", count);
  }
  const View data = allocate({padded}, sent_dtype(parts[0].dtype, root));
  int64_t offset = 0;
  Fingerprint shapes;
  for (const View& part : parts) {
    shapes.add(fmt::format("{}{}", part.dtype, Shape(part.dims)));
    require_same_dtype(sent_dtype(part.dtype, root), data.dtype);
    store(*data.slice(0, offset, part.size(), 1).reshape(part.dims), part, Write::replace);
    offset += part.size();
  }
  store(data.slice(0, count, padded - count, 1), Expr(0, data.dtype), Write::replace);
  if (ranks() > 1 && count > 0) {
    const View scratch = list_.add_buffer({root ? 1 : padded}, data.dtype);
    append({Collective{root, shapes.value()}, {scratch}, data});
    append({Await{}, {scratch}, data});
  }
  std::erase(unread_allocations_, data.buffer);
  return data.slice(0, 0, count, 1);
}

Stage Recorder::stage_for(const Extents& dims, const Expr& value) const {
  StageBuilder builder({dims}, list_.buffers);
  builder.stage().result = builder.add(value);
  tidy(builder.stage());
  return std::move(builder.stage());
}

View Recorder::copy(const View& view, bool pinned) {
  return issue({.core = Map{}, .after = stage_for(view.dims, view), .pinned = pinned}, view.dims,
               view.dtype);
}

View Recorder::in_memory(const View& view) {
  return list_.buffers.at(view.buffer).kind == Buffer::Kind::iota ? copy(view) : view;
}

// Gives `kernel` a new buffer to write: from the result of its `after`, if it has one.
View Recorder::issue(Kernel kernel, const Extents& dims, DType dtype) {
  if (element_count(dims) == 0) return list_.add_buffer(dims, dtype);
  if (!kernel.is<Host>()) {
    const size_t hash = hash_of(kernel);
    const auto [first, last] = kernels_by_hash_.equal_range(hash);
    for (auto entry = first; entry != last; ++entry) {
      const Kernel& earlier = list_.kernels[entry->second];
      if (!same_work(earlier, kernel)) continue;
      return earlier.output ? *earlier.output : earlier.after.stores[0].view;
    }
    kernels_by_hash_.emplace(hash, list_.kernels.size());
  }
  View output = list_.add_buffer(dims, dtype);
  if (kernel.after.result >= 0) {
    kernel.after.stores.push_back({output, std::exchange(kernel.after.result, -1)});
  } else {
    kernel.output = output;
  }
  append(std::move(kernel));
  return output;
}

void Recorder::append(Kernel kernel) {
  for_each_read(kernel, [&](const View& view) { std::erase(unread_allocations_, view.buffer); });
  kernel.source = node_;
  list_.kernels.push_back(std::move(kernel));
}

void Recorder::require_writable(const View& destination) const {
  if (std::ranges::count(unread_allocations_, destination.buffer) == 0) {
    fail("an op can write only to a buffer that it allocated, and that no kernel has read yet");
  }
  for (int axis = 0; axis < destination.rank(); ++axis) {
    if (destination.dims[axis] > 1 && destination.strides[axis] == 0) {
      fail("a broadcast view cannot be written to");
    }
  }
}

}  // namespace weft::detail
