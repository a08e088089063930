// What must hold of every random graph.
#pragma once

#include <map>

#include "support/random_graph.h"

namespace weft {

/// How many graphs each check could decide on.
struct RandomGraphTally {
  int64_t graphs = 0;
  /// The plans differed, but by no more than the plain one does when its last bits are jittered.
  int64_t ill_conditioned = 0;
  /// The same with a half type in a loop, which sums in f32 what the unrolled graph rounds each
  /// time.
  int64_t rounded_elsewhere = 0;
  int64_t differences_agreed = 0;
  int64_t differences_unsteady = 0;  ///< At a kink, or not finite.
  int64_t failed_steps = 0;          ///< Refused for a bad index, with the variables intact.
  std::map<std::string, int64_t> uses_of_rules = {};
};

/// The first fault of the graph of `seed`, or an empty string. It checks that
/// - each value's shape lies within the bounds that the vague step infers,
/// - the optimised vague step gives the outputs and the variables of the plain exact one,
/// - it gives the same bits again after a step that a bad index failed, which changed no variable,
/// - in f64, its gradients agree with finite differences.
std::string check_random_graph(uint64_t seed, RandomGraphTally& tally,
                               const RandomGraphOptions& kind = {});

}  // namespace weft
