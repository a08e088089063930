// Each query goes through the keys that it sees, and reads them and their values where they lie.
#include <weft/runtime/cpu/attention/attention.h>
#include <weft/runtime/cpu/attention/heads.h>
#include <weft/runtime/cpu/vector_loops.h>

#include <cmath>

namespace weft::detail::cpu {
namespace {

class StreamingAttention final : public CpuKernel {
 public:
  StreamingAttention(const library::Attention& call, const Kernel& kernel)
      : in_(call, kernel),
        output_(output_of(kernel)),
        softmax_(kernel.outputs[1]),
        keys_(vector_loops().cache(in_.k.dtype())),
        values_(vector_loops().cache(in_.v.dtype())),
        exp_(vector_loops().function(ScalarFn::exp, DType::f32)) {}

  int64_t scratch_bytes() const override {
    return (kKeysAtOnce + 1 + in_.q.width()) * int64_t{sizeof(float)};
  }
  int64_t tasks() const override { return in_.q.count() * in_.q.rows(); }

  void run(const Frame& frame) const override {
    frame.parallel_for(tasks(), in_.work(), [&](int64_t task, int64_t end, std::byte* scratch) {
      for (; task < end; ++task)
        attend(frame, reinterpret_cast<float*>(scratch), task / in_.q.rows(), task % in_.q.rows());
    });
  }

 private:
  static constexpr int64_t kKeysAtOnce = 1024;

  void attend(const Frame& frame, float* scores, int64_t head, int64_t query) const {
    float* const dense_query = scores + kKeysAtOnce + 1;
    const Tile q = in_.q.from(frame, head, query);
    for (int64_t i = 0; i < in_.q.width(); ++i) dense_query[i] = q.row<float>(0)[i * q.col_stride];
    const std::span mixed(output_.from(frame, head, query).row<float>(0), in_.v.width());
    std::ranges::fill(mixed, 0);
    float max = -INFINITY;
    float total = 0;
    const Span seen = in_.seen_among(frame, head, {query, 1}, {0, in_.k.rows()});
    for (int64_t first = seen.first; first < seen.end(); first += kKeysAtOnce) {
      const int64_t count = std::min(kKeysAtOnce, seen.end() - first);
      keys_.dot_rows(dense_query, in_.k.from(frame, head, first).data, in_.k.row_stride(), count,
                     in_.k.width(), scores);
      apply_mask({scores, scores + count}, in_.mask.from(frame, head, query, first));
      // The weight of the old maximum corrects all that came before.
      scores[count] = max;
      for (int64_t key = 0; key < count; ++key) max = std::max(max, scores[key]);
      turn_into_weights({scores, scores + count + 1}, shift_for(max));
      for (float& sum : mixed) sum *= scores[count];
      double added = 0;
      for (int64_t key = 0; key < count; ++key) added += scores[key];
      total = total * scores[count] + static_cast<float>(added);
      values_.mix_rows(scores, in_.v.from(frame, head, first).data, in_.v.row_stride(), count,
                       in_.v.width(), mixed.data());
    }
    const float inverse_total = total == 0 ? 0 : 1 / total;
    for (float& sum : mixed) sum *= inverse_total;
    const Tile softmax = softmax_.from(frame, head, 0, query);
    *softmax.row<float>(0) = shift_for(max);
    *softmax.row<float>(1) = inverse_total;
  }

  static float shift_for(float max) { return max == -INFINITY ? 0 : max; }

  void apply_mask(std::span<float> products, const Tile& mask) const {
    const bool is_boolean = in_.mask.dtype() == DType::boolean;
    const float scale = in_.scale;
    int64_t at = 0;
    for (float& product : products) {
      const float score = product * scale;
      if (is_boolean) {
        product = mask.row<uint8_t>(0)[at] != 0 ? score : -INFINITY;
      } else {
        const float bias = mask.row<float>(0)[at];
        product =
            bias == -INFINITY ? bias : std::max(score + bias, std::numeric_limits<float>::lowest());
      }
      at += mask.col_stride;
    }
  }

  // Keys with a mask of inf share the whole weight.
  void turn_into_weights(std::span<float> scores, float max) const {
    const bool may_tie_at_infinity = in_.mask.dtype() != DType::boolean;
    for (float& score : scores) score = may_tie_at_infinity && score == max ? 0 : score - max;
    const Tile row = dense_tile(scores.data(), 0);
    exp_(row, row, row, row, 1, std::ssize(scores));
  }

  AttentionInputs in_;
  Heads output_;
  Heads softmax_;
  CacheLoops keys_;
  CacheLoops values_;
  TileLoop exp_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare_streaming(const library::Attention& call, const Kernel& kernel) {
  return std::make_unique<StreamingAttention>(call, kernel);
}

}  // namespace weft::detail::cpu
