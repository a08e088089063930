// What the two kernels that can fail do on the host, whatever the back end.
#pragma once

#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

/// Throws the error of a Check kernel that met this value.
[[noreturn]] void fail_check(const Kernel& check, int64_t value);

/// A Host kernel's function, over memory that may move from step to step.
class HostCall {
 public:
  explicit HostCall(Kernel kernel);

  const Kernel& kernel() const { return kernel_; }
  /// `addresses` are those of the kernel's operands, and then of its outputs. The function sees
  /// tensors that borrow them. Any that it keeps gets memory of its own afterwards, and only then
  /// is anything allocated.
  void run(std::span<std::byte* const> addresses);

 private:
  void call();
  void take_back_windows();

  Kernel kernel_;
  std::vector<Tensor> windows_;  // One for each address.
  std::vector<Tensor> outputs_;  // The function may replace these with tensors of its own.
};

}  // namespace weft::detail
