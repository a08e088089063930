#pragma once

#include <weft/runtime/cuda/driver.h>

#include <algorithm>
#include <deque>

namespace weft::detail::cuda {

/// cuDNN takes up to seconds to plan a call, and a model has many that are alike.
class DnnPlans {
 public:
  explicit DnnPlans(Driver& driver) : driver_(driver) {}

  /// Null if cuDNN declines it.
  std::shared_ptr<DnnPlan> of(DnnCall call) {
    for (View& tensor : call.tensors) tensor = {-1, tensor.dtype, 0, tensor.dims, tensor.strides};
    const auto known = std::ranges::find(latest_, call, &Entry::first);
    if (known != latest_.end()) return known->second;
    if (latest_.size() == kMostPlans) latest_.pop_back();
    return latest_.emplace_front(call, driver_.plan(call)).second;
  }

 private:
  using Entry = std::pair<DnnCall, std::shared_ptr<DnnPlan>>;
  static constexpr size_t kMostPlans = 1024;

  Driver& driver_;
  std::deque<Entry> latest_;
};

}  // namespace weft::detail::cuda
