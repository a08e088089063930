#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/collectives.h>
#include <weft/ops/detail/batch_statistics.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>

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

}  // namespace

BatchStatistics::BatchStatistics(const Node& x)
    : count(make_node(std::make_shared<ChannelCount>(), {{x, Use::shape_only}})),
      mean(channel_mean(x, count)),
      variance(channel_mean(square(x - mean), count)) {}

Node channel_mean(const Node& x, const Node& count) {
  return all_reduce(reduce_sum(x, Axes::except(1), {.keepdims = true})) / count;
}

}  // namespace weft::detail
