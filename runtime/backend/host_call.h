// What the two kernels that can fail do on the host, whatever the back end.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// The error of a Check kernel that met this value.
Error check_failure(const Kernel& check, int64_t value);

/// A Host kernel's callback, over memory that may move from step to step.
class HostCall {
 public:
  explicit HostCall(Kernel kernel);

  const Kernel& kernel() const { return kernel_; }
  void set_input(size_t index, std::byte* data) const { move_window(inputs_[index], data); }
  /// Allocates nothing of its own.
  void run(std::byte* destination) const;

 private:
  Kernel kernel_;
  std::vector<Tensor> inputs_;
  Tensor window_;
};

}  // namespace weft::detail
