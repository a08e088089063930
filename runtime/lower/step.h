#pragma once

#include <weft/runtime/lower/recorder.h>
#include <weft/runtime/lower/signature.h>

namespace weft::detail {

/// The kernels of a whole step, for feeds of these shapes.
KernelList lower_step(const Signature& signature, std::span<const Tensor> feeds,
                      const RecorderOptions& options, HostEvaluator evaluate);

}  // namespace weft::detail
