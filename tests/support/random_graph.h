// Seeded random steps over all families of ops, with shared nodes, dynamic shapes and updates.
#pragma once

#include "support/helpers.h"

namespace weft {

struct RandomStep {
  Nodes inputs;
  Tensors feeds;
  /// The loss, its gradient at each of `RandomGraph::leaves`, and some of `values`.
  Nodes outputs;
  Updates updates;
  Nodes values;  ///< The leaves, and the result of each rule.
};

struct RandomGraphOptions {
  bool narrow_floats = true;  ///< Whether some seeds use f32, f16 and bf16 beside f64.
  bool large = true;          ///< Whether some have sizes that are split over tiles and threads.
  /// Whether it has loops, branches and vmaps, which the exact step has unrolled.
  bool transforms = false;
  /// Unless 0, it seeds changes to the last two bits of each rule's result in the exact step,
  /// and of each carry, row and outer value that a body reads there.
  uint64_t jitter = 0;
};

struct RandomGraph {
  /// A float placeholder or variable.
  struct Leaf {
    Node exact;
    std::optional<size_t> feed;  ///< Its place in both steps' feeds.
  };

  // One step, built twice. `exact` has fixed shapes and literal sizes. `vague` has bounds or
  // unknown ranks, and takes some sizes and axes from further feeds.
  RandomStep exact;
  RandomStep vague;
  std::vector<Leaf> leaves;
  std::vector<size_t> index_feeds;  ///< Those that an op checks against a range.
  std::vector<std::string> rules;   ///< In the order of their use, a body's before its own.
  DType narrowest = DType::f64;     ///< No value is a float of less precision.
  bool has_true_gradients = true;   ///< Not with `stop_gradient`.
};

/// A seed gives the same graph as long as the compiler and the rules stay the same.
RandomGraph random_graph(uint64_t seed, const RandomGraphOptions& options = {});

/// The outputs of one call, and then the executor's variables.
Tensors run_step(const RandomStep& step, const ExecutorOptions& options);

}  // namespace weft
