// When a guard of `check_finite` fails, the graph runs again with every value in view, to find the
// op at fault.
#pragma once

#include <weft/runtime/lower/signature.h>

namespace weft::detail {

class CompiledFunction;
struct ExecutorState;

class NonFiniteSearch {
 public:
  /// `signature` is without the guards.
  NonFiniteSearch(std::shared_ptr<ExecutorState> executor, Signature signature);

  /// Throws for the op that made the NaN or the infinity in a result, if there is one, or with
  /// `in_every_op` for the first op that made any.
  void run(std::span<const Tensor> feeds, bool in_every_op);

 private:
  struct Finding;

  std::vector<Finding> trace(std::span<const Tensor> worsts) const;
  /// The position of the node at fault, and what became of its value.
  std::optional<std::pair<size_t, std::string>> culprit(const std::vector<Finding>& findings,
                                                        bool in_every_op) const;
  [[noreturn]] void blame(const std::vector<Finding>& findings, size_t index, std::string sequel,
                          std::span<const Tensor> feeds) const;
  std::shared_ptr<CompiledFunction> compile(const std::vector<Node>& last_outputs) const;

  std::shared_ptr<ExecutorState> executor_;
  Signature signature_;
  std::shared_ptr<CompiledFunction> survey_;
};

}  // namespace weft::detail
