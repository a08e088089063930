// Vectors as wide as the processor's registers, at the level that is being compiled.
#pragma once

// GCC 12 warns of the vectors that its own AVX-512 intrinsics leave undefined on purpose.
#if defined(__AVX512F__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Core>

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace weft::detail::cpu::WEFT_LEVEL {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
};

/// Has the arithmetic operators, comparisons and `?:`, lane by lane.
template <class T>
using Vec = typename VectorOf<T>::Type;

template <class V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T>
using Packet = typename Eigen::internal::packet_traits<T>::type;

template <class T>
constexpr bool kHasPacket = std::is_floating_point_v<T> && sizeof(Packet<T>) == kVectorBytes;

template <class T>
inline Vec<T> load(const T* from) {
  Vec<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T>
inline void store(T* to, Vec<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

/// Asks for the line that lies so many bytes on, which may be beyond any object.
inline void prefetch(const void* from, int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<intptr_t>(from) + bytes));
}

/// `count` elements that lie `stride` apart. The other lanes repeat the first.
template <class T>
inline Vec<T> gather(const T* from, int64_t stride, int64_t count) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return Vec<T>{from[I < count ? I * stride : 0]...};
  }
  (std::make_integer_sequence<int, kLanes<T>>());
}

// Subtracting zero, unlike adding it, changes no value, so the compiler drops it.
template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

/// `a * b + c`, rounded once where the processor can.
template <class V>
inline V multiply_add(V a, V b, V c) {
  if constexpr (kHasPacket<Lane<V>>) {
    return Eigen::internal::pmadd<Packet<Lane<V>>>(a, b, c);
  } else {
    return a * b + c;
  }
}

template <class V>
inline Lane<V> total_of(V lanes) {
  if constexpr (kHasPacket<Lane<V>>) {
    return Eigen::internal::predux<Packet<Lane<V>>>(lanes);
  } else {
    Lane<V> total = 0;
    for (int lane = 0; lane < kLanes<Lane<V>>; ++lane) total += lanes[lane];
    return total;
  }
}

/// `x`, raised to `low` where it is below. NaN stays NaN.
template <class V>
inline V at_least(V x, V low) {
#if defined(__SSE2__)
  // Compilers miss the single instruction when `low` is a constant.
  if constexpr (kHasPacket<Lane<V>>) return Eigen::internal::pmax<Packet<Lane<V>>>(x, low);
#endif
  return x < low ? low : x;
}

/// Whether a comparison holds in any lane.
template <class Mask>
inline bool any_lane(Mask mask) {
#if defined(__AVX512F__)
  const auto bits = reinterpret_cast<__m512i>(mask);
  return _mm512_test_epi32_mask(bits, bits) != 0;
#elif defined(__AVX__)
  const auto bits = reinterpret_cast<__m256i>(mask);
  return _mm256_testz_si256(bits, bits) == 0;
#else
  const auto words = reinterpret_cast<Vec<uint64_t>>(mask);
  return (words[0] | words[1]) != 0;
#endif
}

/// Lane `i` of the result is lane `Pick(i)` of `a` followed by `b`.
template <auto Pick, class V>
inline V shuffle(V a, V b) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(a, b, Pick(I)...);
  }
  (std::make_integer_sequence<int, kLanes<Lane<V>>>());
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
