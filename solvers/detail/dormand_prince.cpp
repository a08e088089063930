#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/solvers/detail/dormand_prince.h>

#include <array>
#include <span>

namespace weft::detail {
namespace {

constexpr size_t kStages = 7;
using StageWeights = std::array<double, kStages>;

// Where in the step each stage lies, and how it combines the slopes before it. The last stage is
// the step's end, and so the next step's first.
constexpr StageWeights kStageTimes{0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
constexpr std::array<StageWeights, kStages> kStageWeights{{
    {},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
}};
constexpr StageWeights kErrorWeights{71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                     -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
constexpr StageWeights kBulgeWeights{-12715105075.0 / 11282082432,  0,
                                     87487479700.0 / 32700410799,   -10690763975.0 / 1880347072,
                                     701980252875.0 / 199316789632, -1453857185.0 / 822651844,
                                     69997945.0 / 29380423};

Node weighted_sum(const StageWeights& weights, std::span<const Node> slopes) {
  Node sum = slopes[0] * weights[0];
  for (size_t stage = 1; stage < slopes.size(); ++stage) {
    if (weights[stage] != 0) sum += slopes[stage] * weights[stage];
  }
  return sum;
}

}  // namespace

Node OdeStep::at(const Node& when) const {
  const Node done = cast((when - time) / size, start.dtype());
  const Node left = 1 - done;
  const Node h = cast(size, start.dtype());
  const Node second = h * first_slope - change;
  const Node third = change - h * last_slope - second;
  return start + done * (change + left * (second + done * (third + left * bulge)));
}

OdeTrial try_step(const OdeFunction& slope, const Node& time, const Node& size, const Node& start,
                  const Node& first_slope) {
  const Node h = cast(size, start.dtype());
  std::vector<Node> slopes{first_slope};
  Node change;
  for (size_t stage = 1; stage < kStages; ++stage) {
    change = h * weighted_sum(kStageWeights[stage], slopes);
    slopes.push_back(slope(start + change, time + size * kStageTimes[stage]));
  }
  const Node bulge = h * weighted_sum(kBulgeWeights, slopes);
  return {{time, size, start, change, first_slope, slopes.back(), bulge},
          h * weighted_sum(kErrorWeights, slopes)};
}

}  // namespace weft::detail
