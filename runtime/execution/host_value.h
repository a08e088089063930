#pragma once

#include <weft/runtime/execution/plan.h>

namespace weft::detail {

/// Sizes or axes that decide a shape and that only running some kernels reveals. They are computed
/// on the host while a plan is made, and again in each call to see whether that plan still applies.
class HostValue {
 public:
  /// Evaluates an optimised list, whose one result is i64.
  HostValue(KernelList list, std::span<const Tensor> feeds);

  std::span<const int64_t> value() const { return expected_.data<int64_t>(); }
  bool depends_on_feeds() const { return plan_.uses(Buffer::Kind::feed); }
  bool holds_for(std::span<const Tensor> feeds);

 private:
  std::unique_ptr<Backend> backend_;
  Arena arena_;
  Plan plan_;
  Tensor expected_;
  Tensor latest_;
};

}  // namespace weft::detail
