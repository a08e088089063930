#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>

namespace weft::detail::cpu {

/// A kernel of the shape (rows, length) that can work on some of its rows.
class RowKernel : public CpuKernel {
 public:
  /// What `first` must be a multiple of: a power of two, or all the rows. 0 if it cannot after all.
  virtual int64_t row_unit() const = 0;
  /// In the thread pool's unit.
  virtual int64_t work() const = 0;
  virtual void run_rows(const Frame& frame, std::byte* scratch, int64_t first,
                        int64_t end) const = 0;
};

std::unique_ptr<RowKernel> prepare_by_rows(const Reduce& core, Kernel& kernel,
                                           const Target& target);

/// Kernels for the first few of `kernels`, if they are a run over the same rows that pays; else
/// none. The first does the work of all, with the bits that they would give one by one.
std::vector<std::unique_ptr<CpuKernel>> prepare_row_run(std::span<const Kernel> kernels,
                                                        const Target& target);

}  // namespace weft::detail::cpu
