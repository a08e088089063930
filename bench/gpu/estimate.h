// The time of some work by the published ceilings of an H100 SXM. No real step reaches them.
#pragma once

#include <weft/runtime/cuda/driver.h>

#include <algorithm>

namespace bench {

struct Estimate {
  /// Each launch takes the longer of its arithmetic and its traffic.
  void add(const weft::detail::cuda::Effort& effort) {
    constexpr double kHalfFlops = 989e12;
    constexpr double kOtherFlops = 67e12;
    constexpr double kBytes = 3.35e12;
    // This one is not published, but assumed: the gap between two kernels of a CUDA graph.
    constexpr double kLaunchSeconds = 1.5e-6;
    const bool is_half = weft::is_half(effort.dtype);
    ++launches;
    bytes += static_cast<double>(effort.bytes);
    if (is_half) tensor_core_flops += static_cast<double>(effort.flops);
    seconds += kLaunchSeconds +
               std::max(effort.flops / (is_half ? kHalfFlops : kOtherFlops), effort.bytes / kBytes);
  }

  int64_t launches = 0;
  double bytes = 0;
  double tensor_core_flops = 0;
  double seconds = 0;
};

/// Worked out by hand from a model's sizes, and not from a plan.
struct IdealStep {
  Estimate products;  ///< Its products, convolutions and attention alone.
  Estimate whole;
};

IdealStep perfectly_fused_gpt2();
IdealStep perfectly_fused_resnet18();

}  // namespace bench
