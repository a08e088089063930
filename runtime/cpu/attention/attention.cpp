#include <weft/runtime/cpu/attention/attention.h>

#include <algorithm>

namespace weft::detail::cpu {

bool takes_attention(const Offer& offer) {
  const auto is_empty = [](const View& view) { return view.size() == 0; };
  return !std::holds_alternative<library::Convolution>(offer.call) &&
         offer.views[0].dtype == DType::f32 && std::ranges::none_of(offer.views, is_empty);
}

bool streams_keys(const Kernel& call) {
  constexpr int64_t kMostQueries = 3;
  return std::holds_alternative<library::Attention>(std::get<LibraryCall>(call.core).call) &&
         call.operands[0].dims.end()[-2] <= kMostQueries && call.operands[1].strides.back() == 1 &&
         call.operands[2].strides.back() == 1;
}

std::unique_ptr<CpuKernel> prepare(const LibraryCall& core, Kernel& kernel, const Target& target) {
  if (const auto* gradients = std::get_if<library::AttentionGradients>(&core.call))
    return prepare_backward(gradients->forward, kernel, target.threads);
  const auto& call = std::get<library::Attention>(core.call);
  return streams_keys(kernel) ? prepare_streaming(call, kernel) : prepare_forward(call, kernel);
}

}  // namespace weft::detail::cpu
