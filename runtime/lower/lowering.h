#pragma once

#include <weft/runtime/execution/host_value.h>
#include <weft/runtime/lower/signature.h>

namespace weft::detail {

/// What must hold again, in this order, for a kernel list to serve other feeds of the same shapes.
using Guards = std::vector<std::unique_ptr<HostValue>>;

struct Lowered {
  KernelList list;
  Guards guards;
};

/// Infers every shape from those of the feeds and records each op's kernels.
/// `team` is null for one process.
Lowered lower(const Signature& signature, std::span<const Tensor> feeds, Team* team,
              bool lazy_reshape);

}  // namespace weft::detail
