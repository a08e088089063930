#pragma once

#include <weft/runtime/passes/derive.h>
#include <weft/runtime/passes/passes.h>

#include <functional>

namespace weft::detail {

struct PassOptions {
  OwnPasses of_backend = {};
  KeepDerived keep = {};
  bool fuse = true;
  bool reuse_buffers = true;
  bool verify = false;  ///< Checks the list before the first pass and after each.
  std::function<void(const Pass&, const KernelList&)> after_each = {};
};

/// Turns a recorded list into one that a back end can load.
void optimize(KernelList& list, const PassOptions& options);

/// The first half of `optimize`, which decides the kernels and their order.
void optimize_work(KernelList& list, const PassOptions& options);
/// The second half, which decides where the values lie.
void optimize_memory(KernelList& list, const PassOptions& options,
                     const Recomputation& recomputation = {});

}  // namespace weft::detail
