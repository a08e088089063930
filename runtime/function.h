#pragma once

#include <weft/graph/tensor.h>
#include <weft/runtime/profile.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft {

namespace detail {
class CompiledFunction;
}

struct FunctionStats {
  int64_t plans_built = 0;
  // Of the plan that ran last.
  int64_t kernels = 0;
  int64_t arena_bytes = 0;      ///< Intermediate values and the kernels' workspace.
  int64_t bytes_copied = 0;     ///< By reshapes and other views that had to be materialised.
  int64_t peak_live_bytes = 0;  ///< The part of the arena that is ever in use at once.
  int64_t derived_bytes = 0;    ///< Kept between calls, and shared with other plans that need them.
};

/// A compiled step. Copies share their plans, and keep the executor's state alive. Threads may
/// call one without updates at the same time.
class Function {
 public:
  /// Holds nothing, and throws when used.
  Function() = default;

  std::vector<Tensor> operator()(std::span<const Tensor> feeds = {}) const;
  std::vector<Tensor> operator()(std::initializer_list<Tensor> feeds) const {
    return (*this)(std::span(feeds));
  }

  /// Refills `results`. Allocates nothing once it has a plan for these shapes, unless a result
  /// changes its shape, is still shared, or is also a feed.
  void run(std::span<const Tensor> feeds, std::vector<Tensor>& results) const;
  void run(std::initializer_list<Tensor> feeds, std::vector<Tensor>& results) const {
    run(std::span(feeds), results);
  }

  FunctionStats stats() const;

  /// Times each kernel over `runs` calls, after one to warm up. All of them apply the updates.
  Profile profile(const std::vector<Tensor>& feeds = {}, int runs = 20) const;

  /// The plan for these feeds as text: its fused kernels, their views and the arena. Runs no step.
  std::string describe_plan(const std::vector<Tensor>& feeds = {}) const;

 private:
  friend class Executor;
  explicit Function(std::shared_ptr<detail::CompiledFunction> compiled)
      : compiled_(std::move(compiled)) {}
  /// A handle of its own keeps it alive for a call, during which a callback may reassign this one.
  std::shared_ptr<detail::CompiledFunction> compiled() const;

  std::shared_ptr<detail::CompiledFunction> compiled_;
};

}  // namespace weft
