#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/collectives.h>
#include <weft/runtime/lower/loops.h>
#include <weft/runtime/lower/products.h>
#include <weft/runtime/lower/recorder.h>

#include <utility>

namespace weft::detail {
namespace {

bool sums_squares(Reducer reducer) {
  return reducer == Reducer::squared_deviations || reducer == Reducer::guarded_squares ||
         reducer == Reducer::guarded_squared_deviations;
}

Number identity_of(Reducer reducer, DType dtype) {
  if (reducer == Reducer::prod) return 1;
  if (reducer == Reducer::sum || sums_squares(reducer)) return 0;
  if (reducer == Reducer::mean) return std::numeric_limits<double>::quiet_NaN();
  const double infinity = std::numeric_limits<double>::infinity();
  const double extreme = reducer == Reducer::min ? infinity : -infinity;
  if (dtype == DType::boolean) return extreme > 0;
  if (is_float(dtype)) return extreme;
  return visit_dtype(dtype, [&]<class T>(T) { return convert<int64_t>(convert<T>(extreme)); });
}

}  // namespace

std::vector<View> Recorder::submit(const Request& request) {
  issuer_.act_for(request.source);
  const auto results_of_kind = [&](const auto& kind) -> std::vector<View> {
    using Result = decltype(record(kind, request));
    if constexpr (std::is_void_v<Result>) {
      record(kind, request);
      return {};
    } else if constexpr (std::is_same_v<Result, View>) {
      std::vector<View> results;
      results.push_back(record(kind, request));
      return results;
    } else {
      return record(kind, request);
    }
  };
  return std::visit(results_of_kind, request.kind);
}

std::optional<std::vector<View>> Recorder::consider(const Offer& offer) {
  if (!options_.takes || !options_.takes(offer)) return std::nullopt;
  issuer_.act_for(offer.source);
  Kernel kernel{LibraryCall{offer.call}};
  for (const View& view : offer.views) kernel.operands.push_back(issuer_.in_memory(view));
  return issuer_.issue_all(std::move(kernel), offer.results);
}

void Recorder::note_result(const View& view, const Node& source) {
  if (issuer_.was_made_for(source, view)) layouts_.note_result(view);
}

std::vector<int64_t> Recorder::evaluate(const View& sizes) {
  return evaluator_(plan_time_parts_.part_for(issuer_.list(), sizes));
}

View Recorder::constant(const Tensor& value) {
  KernelList& list = issuer_.list();
  View view = list.add_buffer(value.shape().extents(), value.dtype());
  list.buffers.back().kind = Buffer::Kind::constant;
  list.buffers.back().value = value;
  return view;
}

View Recorder::map(const Extents& dims, const Expr& value) {
  Stage stage = issuer_.stage_for(dims, value);
  if (element_count(dims) == 0) return issuer_.list().add_buffer(dims, value.dtype());
  const Instruction& last = stage.code[stage.result];
  if (last.kind == Instruction::Kind::load) return stage.loads[last.args[0]];
  if (last.kind == Instruction::Kind::constant)
    return constant(constant_of(last)).broadcast_to(dims);
  if (const std::optional<View> wide = converted_load(stage)) {
    const std::optional<View> half = half_behind(*wide);
    if (half && half->dtype == value.dtype()) {
      layouts_.pass_on(*wide, *half);
      return *half;
    }
  }

  const std::optional<std::vector<int>> order = layouts_.arrange(stage);
  const ViewType type{stage.dims, value.dtype()};
  const std::optional<View> half = widened_load(stage);
  View result = issuer_.issue({.core = Map{}, .after = std::move(stage)}, type);
  if (half) halves_[result.buffer] = *half;
  if (order) result = result.transpose(*order);
  if (result.dims != dims) result = result.broadcast_to(dims);
  return result;
}

std::optional<View> Recorder::half_behind(const View& wide) const {
  const auto found = halves_.find(wide.buffer);
  if (found == halves_.end() || wide.size() == 0) return std::nullopt;
  return compose(found->second, wide);
}

View Recorder::reduce(const Reduce& core, const Extents& dims, const Expr& value,
                      const ViewType& result) {
  if (element_count(dims) == 0) {
    return map(result.dims, Expr(identity_of(core.reducer, result.dtype), result.dtype));
  }
  const Expr term = value.cast(result.dtype);
  if (result.dims == dims && !sums_squares(core.reducer)) return map(dims, term);
  return issuer_.issue({.core = core,
                        .before = issuer_.stage_for(dims, term),
                        .after = core_stage(result.dims, result.dtype)},
                       result);
}

void Recorder::store(const View& destination, const Expr& value, Write write) {
  Stage stage = issuer_.stage_for(destination.dims, value.cast(destination.dtype));
  stage.stores.push_back({destination, std::exchange(stage.result, -1), write});
  if (destination.size() > 0) issuer_.issue_write({.core = Map{}, .after = std::move(stage)});
}

View Recorder::record(const request::Constant& kind, const Request& /*request*/) {
  return constant(kind.value);
}

View Recorder::record(const request::Iota& /*kind*/, const Request& request) {
  const auto& [dims, dtype] = request.results[0];
  View& view = iotas_[{dims[0], dtype}];
  if (view.buffer < 0) {
    view = issuer_.list().add_buffer(dims, dtype);
    issuer_.list().buffers.back().kind = Buffer::Kind::iota;
  }
  return view;
}

View Recorder::record(const request::Reshape& /*kind*/, const Request& request) {
  const Extents& dims = request.results[0].dims;
  const std::optional<View> lazy = request.views[0].reshape(dims);
  if (lazy && options_.lazy_reshape) return *lazy;
  const View copied = issuer_.copy(request.views[0], !options_.lazy_reshape);
  issuer_.list().buffers[copied.buffer].is_copy = true;
  return *copied.reshape(dims);
}

View Recorder::record(const request::Map& /*kind*/, const Request& request) {
  return map(request.domain, *request.expression);
}

View Recorder::record(const request::Reduce& kind, const Request& request) {
  return reduce({kind.reducer, kind.axes}, request.domain, *request.expression, request.results[0]);
}

View Recorder::record(const request::Scan& kind, const Request& request) {
  const View scale = issuer_.in_memory(request.views[0]).broadcast_to(request.results[0].dims);
  const View shift = issuer_.in_memory(request.views[1]);
  return issuer_.issue({Scan{kind.axis}, {scale, shift}}, request.results[0]);
}

View Recorder::record(const request::Contract& kind, const Request& request) {
  return record_product(*this, {kind.depth_axes}, request.views[0], request.views[1],
                        request.results[0]);
}

View Recorder::record(const request::Uniform& /*kind*/, const Request& request) {
  const ViewType& result = request.results[0];
  const View state = issuer_.in_memory(request.views[0]);
  return issuer_.issue({Uniform{result.dims[0], result.dtype}, {state}}, result);
}

// Of a widened half type, only what is picked needs widening.
View Recorder::record(const request::Gather& kind, const Request& request) {
  const View source = issuer_.in_memory(half_behind(request.views[0]).value_or(request.views[0]));
  const View indices = issuer_.in_memory(request.views[1]);
  const auto& [dims, dtype] = request.results[0];
  View picked = issuer_.issue({Gather{kind.axis}, {source, indices}}, {dims, source.dtype});
  return source.dtype == dtype ? picked : issuer_.dense(map(dims, Expr(picked).cast(dtype)));
}

View Recorder::record(const request::Allocate& /*kind*/, const Request& request) {
  return issuer_.allocate(request.results[0]);
}

View Recorder::record(const request::Check& kind, const Request& request) {
  const View values = issuer_.dense(map(request.domain, Expr(request.views[0]).cast(DType::i64)));
  const View valid = issuer_.dense(map(request.domain, *request.expression));
  return issuer_.issue({Check{kind.message, kind.fault}, {values, valid}}, request.results[0]);
}

View Recorder::record(const request::Collective& kind, const Request& request) {
  return record_collective(*this, request.views, kind.root, request.results[0]);
}

void Recorder::record(const request::Store& kind, const Request& request) {
  store(request.views[0], *request.expression, kind.write);
}

void Recorder::record(const request::Scatter& kind, const Request& request) {
  if (request.views[1].size() == 0) return;
  const View& destination = request.views[0];
  const View indices = issuer_.in_memory(request.views[1]);
  const View updates = issuer_.in_memory(request.views[2]).broadcast_to(indices.dims);
  issuer_.issue_write({Scatter{kind.axis, kind.write}, {indices, updates}, {destination}});
}

std::vector<View> Recorder::record(const request::Host& kind, const Request& request) {
  Kernel kernel{Host{kind.function}};
  for (const View& input : request.views) kernel.operands.push_back(issuer_.dense(input));
  return issuer_.issue_all(std::move(kernel), request.results);
}

// An operand that many items share is not copied for each.
std::vector<View> Recorder::record(const request::Routine& kind, const Request& request) {
  Kernel kernel{Routine{kind}};
  for (const View& operand : request.views) {
    View distinct = operand;
    for (int axis = 0; axis < kind.batch_axes; ++axis) {
      if (operand.strides[axis] == 0 && operand.dims[axis] > 1)
        distinct = distinct.slice(axis, 0, 1);
    }
    kernel.operands.push_back(issuer_.dense(distinct).broadcast_to(operand.dims));
  }
  return issuer_.issue_all(std::move(kernel), request.results);
}

std::vector<View> Recorder::record(const request::Loop& /*kind*/, const Request& request) {
  return record_loop(*this, LoopCall::of(request)).all();
}

}  // namespace weft::detail
