// When a guard of `check_finite` fails, the graph runs again with every value in view, to find the
// op at fault.
#pragma once

#include <weft/runtime/execution/survey.h>

namespace weft::detail {

class NonFiniteSearch {
 public:
  /// `signature` is without the guards.
  NonFiniteSearch(std::shared_ptr<ExecutorState> executor, Signature signature);

  /// Throws for the op that made the NaN or the infinity in a result, if there is one, or with
  /// `in_every_op` for the first op that made any.
  void run(std::span<const Tensor> feeds, bool in_every_op);

 private:
  std::shared_ptr<ExecutorState> executor_;
  Signature signature_;
  std::unique_ptr<Survey> survey_;
};

}  // namespace weft::detail
