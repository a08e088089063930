#include <weft/runtime/cpu/attention/heads.h>

#include <cmath>

namespace weft::detail::cpu {

AttentionInputs::AttentionInputs(const library::Attention& call, const Kernel& kernel)
    : q(kernel.operands[0]),
      k(kernel.operands[1]),
      v(kernel.operands[2]),
      mask(kernel.operands[3]),
      causal(call.causal),
      scale(static_cast<float>(call.scale)) {}

Span AttentionInputs::seen_among(const Frame& frame, int64_t head, Span queries, Span keys) const {
  const Tile entries = mask.from(frame, head, queries.first);
  const int64_t rows = entries.row_stride == 0 ? 1 : queries.count;
  const bool is_boolean = mask.dtype() == DType::boolean;
  const auto is_seen = [&](int64_t key) {
    const int64_t at = key * entries.col_stride;
    for (int64_t row = 0; row < rows; ++row) {
      if (is_boolean ? entries.row<uint8_t>(row)[at] != 0
                     : entries.row<float>(row)[at] != -INFINITY)
        return true;
    }
    return false;
  };
  int64_t first = keys.first;
  int64_t end = std::min(keys.end(), queries.end() + lead());
  while (first < end && !is_seen(end - 1)) --end;
  while (first < end && !is_seen(first)) ++first;
  return {first, std::max<int64_t>(end - first, 0)};
}

Heads output_of(const Kernel& forward) {
  return Heads(library::Attention::output_in(forward.outputs[0]));
}

}  // namespace weft::detail::cpu
