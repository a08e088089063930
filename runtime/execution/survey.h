// Runs a graph with every value in view, and follows each NaN and infinity back to the op that made
// it. A survey of a loop's body runs once for each step.
#pragma once

#include <weft/runtime/lower/finite_guards.h>

namespace weft::detail {

class CompiledFunction;
class LoopSurvey;
class Survey;
struct ExecutorState;

/// Where a NaN or an infinity came about.
struct NonFiniteSource {
  const Survey* survey;
  std::vector<Tensor> feeds;  ///< Those that the survey ran on.
  std::string place;  ///< In a body: ", in step 3 of scan at model.cpp:41", and so outwards.
  Node node;
  int32_t worst;
  bool is_deliberate;  ///< It is a constant, such as the -inf of a mask.
  int64_t number;      ///< In the order in which they came about.
};

/// The worst that a value holds.
struct Finding {
  int32_t worst = kFinite;
  std::shared_ptr<const NonFiniteSource> source = {};
  /// For a NaN that was made of an infinity, the source of that.
  std::shared_ptr<const NonFiniteSource> cause = {};

  /// Whether it has the better claim to be what spoiled a value that follows from both.
  bool comes_before(const Finding& other) const;
};

/// What the surveys of one search share.
struct Inquiry {
  bool in_every_op = false;
  int64_t sources = 0;
  Finding first = {};  ///< With `in_every_op`, the first that is not deliberate.

  bool is_over() const { return first.worst != kFinite; }
};

class Survey {
 public:
  /// What one run saw.
  struct Sight {
    std::vector<Tensor> feeds;
    std::vector<Tensor> values;
  };

  /// With `keeps_outputs`, a sight has the values of the signature's outputs.
  Survey(std::shared_ptr<ExecutorState> executor, Signature signature, bool keeps_outputs);
  ~Survey();
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Signature& signature() const { return signature_; }
  const CompiledFunction& function() const { return *function_; }

  /// Only this and `values_of` involve other ranks.
  Sight look(std::vector<Tensor> feeds) const;
  std::vector<Tensor> values_of(const std::vector<Node>& nodes,
                                std::span<const Tensor> feeds) const;

  std::span<const Tensor> outputs_in(const Sight& sight) const {
    return std::span(sight.values).last(signature_.outputs.size());
  }
  /// A finding for each node, in the signature's order. `of_feeds` has those of a body's inputs.
  std::vector<Finding> trace(const Sight& sight, std::span<const Finding> of_feeds,
                             const std::string& place, Inquiry& inquiry) const;

 private:
  class Tracer;
  struct WatchedLoop {
    std::unique_ptr<LoopSurvey> steps;
    size_t first_argument;  ///< Among a sight's values.
  };

  std::unique_ptr<CompiledFunction> compile(const std::vector<Node>& last_outputs) const;

  std::shared_ptr<ExecutorState> executor_;
  Signature signature_;
  std::vector<Node> watched_;  // The worst of each computed node, and then the loops' arguments.
  std::unordered_map<Node, WatchedLoop> loops_;
  std::unique_ptr<CompiledFunction> function_;
};

/// The inputs whose data the op of `result` reads.
std::vector<Node> value_inputs(const Node& result);

}  // namespace weft::detail
