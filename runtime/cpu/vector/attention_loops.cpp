// The rules for masks are those of ops/detail/attention_kernels.cpp.
#include <weft/graph/half.h>
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/vector_math.h>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

using V = Vec<float>;
constexpr int64_t kWide = kLanes<float>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// One vector of a panel's columns.
class ScoreColumns {
 public:
  ScoreColumns(const ScorePanel& panel, int64_t first) : panel_(panel), first_(first) {
    for (int lane = 0; lane < kWide; ++lane) lanes_[lane] = static_cast<float>(lane);
  }

  int64_t at(int64_t row) const { return row * panel_.stride + first_; }

  V score(int64_t key) const {
    const V hidden = splat(-kInfinity);
    V score = load(panel_.data + at(key)) * panel_.scale;
    if (panel_.bias != nullptr) {
      const V bias = load(panel_.bias + at(key));
      const V lowest = splat(std::numeric_limits<float>::lowest());
      score = bias == hidden ? hidden : at_least(score + bias, lowest);
    } else if (panel_.sees != nullptr) {
      Vec<int32_t> sees;
      for (int lane = 0; lane < kWide; ++lane) sees[lane] = panel_.sees[at(key) + lane];
      score = sees != 0 ? score : hidden;
    }
    const int64_t blind = key - panel_.lead - first_;
    return blind <= 0 ? score : lanes_ < static_cast<float>(blind) ? hidden : score;
  }

  // Keys with a mask of inf share the whole weight.
  V weight(V score, V max) const {
    const V below = score - max;
    return math::exp_of_nonpositive(panel_.bias != nullptr ? (score == max ? V{} : below) : below);
  }

 private:
  const ScorePanel panel_;
  const int64_t first_;
  V lanes_;
};

void weigh(const ScorePanel& products, float* max, float* total, float* mixed, int64_t rows) {
  const int64_t keys = products.keys;
  float* const data = products.data;
  for (int64_t first = 0; first < products.queries; first += kWide) {
    const ScoreColumns columns(products, first);
    const V old_max = load(max + first);
    V new_max = old_max;
    for (int64_t key = 0; key < keys; ++key) {
      const V score = columns.score(key);
      store(data + columns.at(key), score);
      new_max = score > new_max ? score : new_max;
    }
    store(max + first, new_max);
    const V shift = new_max == -kInfinity ? V{} : new_max;
    V sum{};
    for (int64_t key = 0; key < keys; ++key) {
      const V weight = columns.weight(load(data + columns.at(key)), shift);
      store(data + columns.at(key), weight);
      sum += weight;
    }
    const V correction = columns.weight(old_max, shift);
    store(total + first, load(total + first) * correction + sum);
    for (int64_t row = 0; row < rows; ++row)
      store(mixed + columns.at(row), load(mixed + columns.at(row)) * correction);
  }
}

void weigh_again(const ScorePanel& products, const float* max, const float* inverse_total,
                 const float* along, float* at) {
  const int64_t keys = products.keys;
  const float scale = products.scale;
  float* const data = products.data;
  for (int64_t first = 0; first < products.queries; first += kWide) {
    const ScoreColumns columns(products, first);
    const V shift = load(max + first);
    const V inverse = load(inverse_total + first);
    const V mean = load(along + first);
    for (int64_t key = 0; key < keys; ++key) {
      const V share = columns.weight(columns.score(key), shift) * inverse;
      store(data + columns.at(key), share);
      store(at + columns.at(key), (load(at + columns.at(key)) - mean) * scale * share);
    }
  }
}

// A cache is rarely in the processor's own.
constexpr int64_t kRowsAhead = 16;

template <class Stored>
V widened(const Stored* from, int64_t stride) {
  prefetch(from, kRowsAhead * stride * int64_t{sizeof(Stored)});
  if constexpr (std::is_same_v<Stored, float>) {
    return load(from);
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    using Halves = uint16_t __attribute__((vector_size(kVectorBytes / 2)));
    Halves halves;
    std::memcpy(&halves, from, sizeof halves);
    return reinterpret_cast<V>(__builtin_convertvector(halves, Vec<uint32_t>) << 16);
  } else {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
#elif defined(__F16C__)
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#else
    float wide[kWide];
#pragma omp simd
    for (int lane = 0; lane < kWide; ++lane) wide[lane] = from[lane];
    return load(wide);
#endif
  }
}

template <class Stored>
void dot_rows(const float* query, const std::byte* rows, int64_t stride, int64_t count,
              int64_t width, float* products) {
  const int64_t whole = width - width % kWide;
  const auto* row = reinterpret_cast<const Stored*>(rows);
  for (int64_t index = 0; index < count; ++index) {
    const Stored* const from = row + index * stride;
    V sums{};
    for (int64_t k = 0; k < whole; k += kWide)
      sums = multiply_add(load(query + k), widened(from + k, stride), sums);
    float sum = total_of(sums);
    for (int64_t k = whole; k < width; ++k) sum += query[k] * from[k];
    products[index] = sum;
  }
}

template <int Vectors, class Stored>
void mix_columns(const float* weights, const Stored* rows, int64_t stride, int64_t count,
                 float* sum) {
  V sums[Vectors] = {};
  for (int64_t index = 0; index < count; ++index) {
    const V weight = splat(weights[index]);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v)
      sums[v] = multiply_add(weight, widened(rows + index * stride + v * kWide, stride), sums[v]);
  }
  for (int v = 0; v < Vectors; ++v) store(sum + v * kWide, load(sum + v * kWide) + sums[v]);
}

template <class Stored>
void mix_rows(const float* weights, const std::byte* rows, int64_t stride, int64_t count,
              int64_t width, float* sum) {
  constexpr int kMostVectors = kWide == 16 ? 4 : 8;
  const auto* const from = reinterpret_cast<const Stored*>(rows);
  int64_t k = 0;
  for (; k + kMostVectors * kWide <= width; k += kMostVectors * kWide)
    mix_columns<kMostVectors>(weights, from + k, stride, count, sum + k);
  for (; k + kWide <= width; k += kWide) mix_columns<1>(weights, from + k, stride, count, sum + k);
  for (; k < width; ++k) {
    for (int64_t index = 0; index < count; ++index)
      sum[k] += weights[index] * from[index * stride + k];
  }
}

}  // namespace

AttentionLoops attention_loops() { return {weigh, weigh_again}; }

CacheLoops cache_loops(DType dtype) {
  if (dtype == DType::f16) return {dot_rows<Float16>, mix_rows<Float16>};
  if (dtype == DType::bf16) return {dot_rows<BFloat16>, mix_rows<BFloat16>};
  return {dot_rows<float>, mix_rows<float>};
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
