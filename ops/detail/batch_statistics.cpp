#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/collectives.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/batch_statistics.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/sum_over_ranks.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/slice.h>

#include <cfloat>
#include <cmath>

namespace weft::detail {
namespace {

class ChannelCount final : public Op {
 public:
  std::string name() const override { return "ChannelCount"; }
  bool is_collective() const override { return true; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {{}, context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    constexpr const char* kTooFew = "training needs more than one value per channel";
    const Shape& shape = context.types().shape(0);
    const int64_t own = with_length(shape, 1, 1).element_count().value();
    if (context.ranks() == 1) {
      if (own <= 1) fail("{}, but the input is {}", kTooFew, shape);
      return context.map(Expr(own, DType::i64));
    }
    const View all = *context.collective({context.map({}, Expr(own, DType::i64))}, {}).reshape({});
    return context.map(
        context.checked(all, Expr(all) > 1, fmt::format("{}, but the ranks have {{}}", kTooFew)));
  }
};

/// From one rank's statistic, and the same over all ranks, which a single rank need not work out.
class OverAllRanks final : public Op {
 public:
  std::string name() const override { return "OverAllRanks"; }
  bool is_collective() const override { return true; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(1); }

  View compute(ComputeContext& context) const override {
    return context.input(context.ranks() == 1 ? 0 : 1);
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {{}, context.grad()};
  }
};

Node over_all_ranks(const Node& own, const Node& all) {
  return make_node(std::make_shared<OverAllRanks>(), {own, all});
}

// Each of `values`, which have one shape, with a new last axis that holds what each rank has.
std::vector<Node> from_each_rank(const std::vector<Node>& values) {
  const Node is_own = arange(process_count()) == process_rank();
  const Node all = sum_over_ranks(where(is_own, expand_dims(stack(values), -1), 0));
  std::vector<Node> gathered;
  gathered.reserve(values.size());
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    gathered.push_back(squeeze(slice(all, 0, index, index + 1), 0));
  }
  return gathered;
}

// Chan's formula over the ranks, of which some may have no values.
Moments channel_moments(const Node& x, const Node& count) {
  const Axes axes = Axes::except(1);
  const Moments own = central_moments(x, axes);
  const Node own_share = cast(reduced_count(x, axes), x.dtype()) / count;
  const auto or_zero = [&](const Node& moment) { return where(own_share > 0, moment, 0); };
  const std::vector<Node> all =
      from_each_rank({broadcast_like(own_share, own.shift), or_zero(own.deviation), own.shift,
                      or_zero(own.offset)});
  const Node& shares = all[0];
  const Moments ranks{all[1], all[2], all[3]};

  const Node shift = reduce_min(where(shares > 0, ranks.shift - ranks.offset, INFINITY), -1);
  const Node offsets = expand_dims(shift, -1) - ranks.shift + ranks.offset;
  const Node offset = reduce_sum(shares * offsets, -1);
  const Node within = sqrt(shares) * ranks.deviation;
  const Node between = sqrt(shares) * (offsets - expand_dims(offset, -1)) / kHeadroom;
  // No deviation exceeds the largest float, but rounding can take this norm beyond it.
  const double largest = x.dtype() == DType::f64 ? DBL_MAX : FLT_MAX;
  const Node deviation = minimum(reduce_norm(concat({within, between}, -1), -1), largest);
  return {over_all_ranks(own.deviation, deviation), over_all_ranks(own.shift, shift),
          over_all_ranks(own.offset, offset)};
}

}  // namespace

BatchStatistics::BatchStatistics(const Node& x)
    : count(make_node(std::make_shared<ChannelCount>(), {{x, Use::shape_only}})),
      moments(channel_moments(x, count)),
      mean((moments.offset - moments.shift) / kHeadroom) {}

}  // namespace weft::detail
