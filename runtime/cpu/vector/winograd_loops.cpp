// A row of outputs is the coefficients of a product of two polynomials, which follows from its
// values at a few points. Each transform is applied down the columns and then along the rows.
#include <weft/runtime/cpu/vector/level.h>
#include <weft/runtime/cpu/vector/simd.h>

#include <array>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

using V = Vec<float>;
template <size_t Count>
using Line = std::array<V, Count>;

V plus_times(V sum, float factor, V x) { return multiply_add(splat(factor), x, sum); }

// At 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr size_t kSide = 2;

  static Line<4> taps(const Line<3>& g) {
    const V even = g[0] + g[2];
    return {g[0], 0.5F * (even + g[1]), 0.5F * (even - g[1]), g[2]};
  }
  static Line<4> inputs(const Line<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  static Line<2> outputs(const Line<4>& m) { return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]}; }
};

// At 0, p, -p, q, -q and infinity. These two round less than 1 and 2 would.
struct FourOutputs {
  static constexpr size_t kSide = 4;
  static constexpr float kP = 0.625F;
  static constexpr float kQ = 1.5F;
  static constexpr float kPP = kP * kP;
  static constexpr float kQQ = kQ * kQ;

  static Line<6> taps(const Line<3>& g) {
    constexpr float kScaleOfP = 1 / (2 * kPP * (kPP - kQQ));
    constexpr float kScaleOfQ = 1 / (2 * kQQ * (kQQ - kPP));
    const V even_p = plus_times(g[0], kPP, g[2]);
    const V even_q = plus_times(g[0], kQQ, g[2]);
    return {g[0] * (1 / (kPP * kQQ)),
            kScaleOfP * plus_times(even_p, kP, g[1]),
            kScaleOfP * plus_times(even_p, -kP, g[1]),
            kScaleOfQ * plus_times(even_q, kQ, g[1]),
            kScaleOfQ * plus_times(even_q, -kQ, g[1]),
            g[2]};
  }
  static Line<6> inputs(const Line<6>& d) {
    const V even_p = plus_times(d[4], -kQQ, d[2]);
    const V odd_p = plus_times(d[3], -kQQ, d[1]);
    const V even_q = plus_times(d[4], -kPP, d[2]);
    const V odd_q = plus_times(d[3], -kPP, d[1]);
    return {plus_times(plus_times(d[4], -(kPP + kQQ), d[2]), kPP * kQQ, d[0]),
            plus_times(even_p, kP, odd_p),
            plus_times(even_p, -kP, odd_p),
            plus_times(even_q, kQ, odd_q),
            plus_times(even_q, -kQ, odd_q),
            plus_times(plus_times(d[5], -(kPP + kQQ), d[3]), kPP * kQQ, d[1])};
  }
  static Line<4> outputs(const Line<6>& m) {
    const V even_p = m[1] + m[2];
    const V odd_p = m[1] - m[2];
    const V even_q = m[3] + m[4];
    const V odd_q = m[3] - m[4];
    return {m[0] + even_p + even_q, plus_times(kP * odd_p, kQ, odd_q),
            plus_times(kPP * even_p, kQQ, even_q),
            plus_times(plus_times(m[5], kPP * kP, odd_p), kQQ * kQ, odd_q)};
  }
};

// `read(y, x)` gives a square of From x From, and `write(y, x, value)` takes one of To x To.
template <size_t From, size_t To, auto Transform, class Read, class Write>
[[gnu::always_inline]] inline void transform_square(const Read& read, const Write& write) {
  std::array<Line<From>, To> rows;
#pragma GCC unroll 6
  for (size_t x = 0; x < From; ++x) {
    Line<From> column;
#pragma GCC unroll 6
    for (size_t y = 0; y < From; ++y) column[y] = read(y, x);
    const Line<To> transformed = Transform(column);
#pragma GCC unroll 6
    for (size_t y = 0; y < To; ++y) rows[y][x] = transformed[y];
  }
#pragma GCC unroll 6
  for (size_t y = 0; y < To; ++y) {
    const Line<To> transformed = Transform(rows[y]);
#pragma GCC unroll 6
    for (size_t x = 0; x < To; ++x) write(y, x, transformed[x]);
  }
}

template <size_t From, size_t To, auto Transform>
[[gnu::flatten]] void to_points(const float* const* square, int64_t channels, float* points,
                                int64_t point_stride) {
  for (int64_t channel = 0; channel < channels; channel += kLanes<float>) {
    transform_square<From, To, Transform>(
        [&](size_t y, size_t x) { return load(square[y * From + x] + channel); },
        [&](int64_t y, int64_t x, V value) {
          store(points + (y * int64_t{To} + x) * point_stride + channel, value);
        });
  }
}

template <class Method>
[[gnu::flatten]] bool to_pixels(const float* points, int64_t point_stride, int64_t channels,
                                float* pixels, int64_t y_stride, int64_t x_stride) {
  constexpr int64_t kPoints = Method::kSide + 2;
  V total{};
  for (int64_t channel = 0; channel < channels; channel += kLanes<float>) {
    transform_square<kPoints, Method::kSide, Method::outputs>(
        [&](int64_t y, int64_t x) {
          return load(points + (y * kPoints + x) * point_stride + channel);
        },
        [&](int64_t y, int64_t x, V value) {
          total += value;
          store(pixels + y * y_stride + x * x_stride + channel, value);
        });
  }
  return !any_lane(total * 0 != 0);
}

template <class Method>
constexpr WinogradLoops kLoopsOf{to_points<3, Method::kSide + 2, Method::taps>,
                                 to_points<Method::kSide + 2, Method::kSide + 2, Method::inputs>,
                                 to_pixels<Method>};

}  // namespace

WinogradLoops winograd_loops(int side) {
  return side == 2 ? kLoopsOf<TwoOutputs> : kLoopsOf<FourOutputs>;
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
