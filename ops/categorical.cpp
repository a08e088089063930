#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/categorical.h>
#include <weft/ops/cumulative.h>
#include <weft/ops/detail/required.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/random.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/sorting.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

void check_sampling_options(const CategoricalOptions& options) {
  if (!(options.temperature >= 0) || std::isinf(options.temperature))
    fail("the temperature cannot be {}", options.temperature);
  if (options.top_k < 0) fail("top_k cannot be {}", options.top_k);
  if (!(options.top_p > 0 && options.top_p <= 1)) fail("top_p {} is not in (0, 1]", options.top_p);
}

// The first position, with length 1, at which the running sum of the weights passes a random share
// of their total. That never has the weight 0.
Node drawn_by_weight(const Node& weights, const std::string& stream) {
  const Node running = cumsum(weights, -1);
  const Node total = reduce_max(running, -1, {.keepdims = true});
  const Node mark = total * random_uniform(shape_of(total), {DType::f64, stream});
  return argmax(running > mark && weights > 0, -1, {.keepdims = true});
}

}  // namespace

Node categorical(const Operand& logits, const CategoricalOptions& options) {
  return call("categorical", logits.location, [&] {
    require_dtype(logits.dtype(), DTypes::floats);
    check_sampling_options(options);
    const Node highest = cast(reduce_max(logits, -1, {.keepdims = true}), DType::f64);
    const Node scores = required(cast(logits, DType::f64) - highest, reduce_all(isfinite(highest)),
                                 "a row of logits has NaN or inf, or nothing but -inf");
    if (options.temperature == 0) return argmax(scores, -1);
    const auto weights_of = [&](const Node& x) { return exp(x / options.temperature); };
    if (options.top_k == 0 && options.top_p == 1)
      return squeeze(drawn_by_weight(weights_of(scores), options.stream), -1);

    const Node classes = dim(logits, -1);
    const TopkResult likeliest =
        topk(scores, options.top_k == 0 ? classes : minimum(classes, options.top_k));
    const Node weights = weights_of(likeliest.values);
    const Node wanted = options.top_p * reduce_sum(weights, -1, {.keepdims = true});
    const Node kept = where(cumsum(weights, -1, {.exclusive = true}) < wanted, weights, 0);
    return squeeze(take_along_axis(likeliest.indices, drawn_by_weight(kept, options.stream), -1),
                   -1);
  });
}

}  // namespace weft
