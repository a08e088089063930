#pragma once

#include <weft/runtime/cuda/driver.h>

#include <map>

#include "cuda/stand_in/thread_block.h"

namespace stand_in {

/// Compiles generated kernels with the host's compiler: when one is first needed, all that have
/// been announced by then, since most of the cost is in starting the compiler.
class HostCompiler {
 public:
  struct Entry {
    weft::detail::cuda::KernelSource source;
    HostKernel compiled = {};
  };

  const Entry& announce(const weft::detail::cuda::KernelSource& source);
  const HostKernel& compiled(const Entry& entry);

  /// Every kernel that was announced.
  std::vector<weft::detail::cuda::KernelSource> sources() const;

 private:
  static void compile(std::span<Entry* const> batch);

  std::map<std::string, Entry> entries_;
  std::vector<Entry*> pending_;
};

}  // namespace stand_in
