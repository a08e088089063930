// What generated kernels are written in. It includes nothing, which keeps NVRTC quick.
namespace weft {

using u8 = unsigned char;
using i32 = int;
using i64 = long long;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
using boolean = bool;
struct f16 {
  unsigned short bits;
};
struct bf16 {
  unsigned short bits;
};

constexpr int kBlockThreads = 256;
constexpr int kWarpThreads = 32;

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kIsFloat = kSame<T, f32> || kSame<T, f64>;
template <class T>
constexpr bool kIsHalf = kSame<T, f16> || kSame<T, bf16>;

template <int Count>
struct Arguments {
  i64 at[Count];
};

/// The arguments of several launches of one code. A member that is not in use starts beyond any
/// block.
template <int Members, int Count>
struct Merged {
  i64 first_blocks[Members];
  Arguments<Count> members[Members];

  __device__ int member_of(u32 block) const {
    int member = 0;
    for (int step = Members / 2; step > 0; step /= 2) {
      if (first_blocks[member + step] <= block) member += step;
    }
    return member;
  }
};

/// Neighbouring elements that one instruction loads or stores.
template <class T, int Lanes>
struct alignas(sizeof(T) * Lanes) Pack {
  T lane[Lanes];
};

/// The first bytes of `from`.
template <class To, class From>
__device__ inline To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// `a / divisor`, from the multiplier and the shift that the host derived from the divisor.
__device__ inline i32 quotient(i32 a, i64 multiplier, i64 shift) {
  return i32((__umulhi(u32(a), u32(multiplier)) + u32(a)) >> u32(shift));
}

template <class T>
__device__ inline T highest() {
  if constexpr (kIsFloat<T>) return T(bits_as<f32>(0x7f800000U));
  if constexpr (kSame<T, u8> || kSame<T, bool>) return T(255);
  return T(~u64(0) >> (65 - 8 * sizeof(T)));
}

template <class T>
__device__ inline T lowest() {
  if constexpr (kSame<T, u8> || kSame<T, bool>) {
    return 0;
  } else {
    return kIsFloat<T> ? -highest<T>() : -highest<T>() - 1;
  }
}

template <class T>
__device__ inline T largest_finite() {
  return kSame<T, f32> ? T(0x1.fffffep127) : T(bits_as<f64>(0x7fefffffffffffffULL));
}

template <class T>
__device__ inline T least_normal() {
  return T(kSame<T, f32> ? 0x1p-126 : 0x1p-1022);
}

// Single instructions. The tests' stand-in for a GPU has its own.
#ifdef __CUDACC__
/// The nearest half, in the upper bits of a word whose others are 0.
__device__ inline u32 round_to_bf16(f32 x) {
  u32 word = 0;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(x), "f"(0.0F));
  return word;
}
__device__ inline u32 round_to_f16(f32 x) {
  u32 word = 0;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(x), "f"(0.0F));
  return word;
}
__device__ inline f32 widen_f16(unsigned short bits) {
  f32 x = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
#endif

// Conversions, with the bits of the host's for all but a NaN.

__device__ inline f32 widen(bf16 x) { return bits_as<f32>(u32(x.bits) << 16); }
__device__ inline f32 widen(f16 x) { return widen_f16(x.bits); }

template <class Half>
__device__ inline Half narrow(f32 x) {
  const u32 word = kSame<Half, bf16> ? round_to_bf16(x) : round_to_f16(x);
  return {static_cast<unsigned short>(word >> 16)};
}

template <class To, class From>
__device__ inline To convert(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(widen(x));
  } else if constexpr (kIsHalf<To> && kSame<From, f32>) {
    return narrow<To>(x);
  } else if constexpr (kIsHalf<To>) {
    // Rounding to odd first makes the two roundings one.
    const f64 exact = f64(x);
    const f32 near = f32(exact);
    if (near == exact || exact != exact) return narrow<To>(near);
    return narrow<To>(bits_as<f32>((bits_as<u32>(near) - (fabs(f64(near)) > fabs(exact))) | 1U));
  } else if constexpr (kIsFloat<From> && !kIsFloat<To> && !kSame<To, bool>) {
    if (x >= From(highest<To>())) return highest<To>();
    return x <= From(lowest<To>()) ? lowest<To>() : x == x ? To(x) : To(0);
  } else {
    return To(x);
  }
}

// Each ScalarFn, under its name.
namespace fn {

template <class T>
__device__ inline auto wrapping(T a) {
  if constexpr (kIsFloat<T>) {
    return a;
  } else if constexpr (kSame<T, i64>) {
    return u64(a);
  } else {
    return u32(a);
  }
}

template <class T>
__device__ inline bool is_negative(T a) {
  if constexpr (kSame<T, u8>) {
    return false;
  } else {
    return a < 0;
  }
}

#define WEFT_UNARY(name, value)   \
  template <class T>              \
  __device__ inline T name(T a) { \
    return T(value);              \
  }
#define WEFT_BINARY(Result, name, value)    \
  template <class T>                        \
  __device__ inline Result name(T a, T b) { \
    return Result(value);                   \
  }
#define WEFT_MATH(name)                                      \
  __device__ inline f32 name(f32 a) { return ::name##f(a); } \
  __device__ inline f64 name(f64 a) { return ::name(a); }

WEFT_MATH(floor)
WEFT_MATH(sqrt)
WEFT_MATH(exp)
WEFT_MATH(expm1)
WEFT_MATH(log)
WEFT_MATH(log1p)
WEFT_MATH(sin)
WEFT_MATH(cos)
WEFT_MATH(tanh)
WEFT_MATH(erf)
WEFT_MATH(tan)
WEFT_MATH(asin)
WEFT_MATH(acos)
WEFT_MATH(atan)
WEFT_MATH(sinh)
WEFT_MATH(cosh)
WEFT_MATH(asinh)
WEFT_MATH(acosh)
WEFT_MATH(atanh)
WEFT_MATH(log2)
WEFT_MATH(erfc)
WEFT_MATH(lgamma)
WEFT_UNARY(negate, -wrapping(a))
WEFT_UNARY(abs, a > 0 ? a : a == 0 ? T(0) : negate(a))
WEFT_UNARY(sign, a > 0 ? T(1) : is_negative(a) ? T(-1) : a + 0)
WEFT_BINARY(T, add, wrapping(a) + wrapping(b))
WEFT_BINARY(T, subtract, wrapping(a) - wrapping(b))
WEFT_BINARY(T, multiply, wrapping(a) * wrapping(b))
WEFT_BINARY(T, minimum, a != a || a < b ? a : b)
WEFT_BINARY(T, maximum, a != a || a > b ? a : b)
WEFT_BINARY(T, chain, a == 0 ? T(0) : a * b)
WEFT_BINARY(T, absorb, a == 0 || b == 0 ? T(0) : a * b)
WEFT_BINARY(bool, equal, a == b)
WEFT_BINARY(bool, not_equal, a != b)
WEFT_BINARY(bool, less, a < b)
WEFT_BINARY(bool, less_equal, a <= b)

__device__ inline f32 pow(f32 a, f32 b) { return ::powf(a, b); }
__device__ inline f64 pow(f64 a, f64 b) { return ::pow(a, b); }
__device__ inline f32 atan2(f32 a, f32 b) { return ::atan2f(a, b); }
__device__ inline f64 atan2(f64 a, f64 b) { return ::atan2(a, b); }
__device__ inline f32 hypot(f32 a, f32 b) { return ::hypotf(a, b); }
__device__ inline f64 hypot(f64 a, f64 b) { return ::hypot(a, b); }
__device__ inline f32 round(f32 a) { return ::rintf(a); }
__device__ inline f64 round(f64 a) { return ::rint(a); }

template <class T>
__device__ inline T ldexp(T a, T b) {
  constexpr T kBeyondAnyRange = 4096;
  const int power = int(b > kBeyondAnyRange    ? kBeyondAnyRange
                        : b > -kBeyondAnyRange ? b
                                               : -kBeyondAnyRange);
  return kSame<T, f32> ? T(::ldexpf(f32(a), power)) : T(::ldexp(f64(a), power));
}

template <class T>
__device__ inline T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <class T>
__device__ inline T remainder(T a, T b) {
  T rest = 0;
  if constexpr (kIsFloat<T>) {
    rest = kSame<T, f32> ? T(::fmodf(f32(a), f32(b))) : T(::fmod(f64(a), f64(b)));
    if (rest == 0) return b < 0 ? -T(0) : T(0);
  } else if (b != 0 && i64(b) != -1) {
    rest = T(a % b);
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? T(rest + b) : rest;
}

template <class T>
__device__ inline T divide(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return a / b;
  } else {
    if (b == 0 || i64(b) == -1) return b == 0 ? T(0) : negate(a);
    return T(a / b - (a % b != 0 && is_negative(a) != is_negative(b)));
  }
}

}  // namespace fn

// Each Reducer, as a state that starts from `none` or one element and merges with others.

template <class State, class T>
__device__ inline State plus(State state, T x) {
  return state.with(State::of(x));
}

#define WEFT_PLAIN_REDUCER(Name, identity, function)                                  \
  template <class T>                                                                  \
  struct Name {                                                                       \
    T value;                                                                          \
    __device__ static Name none() { return {identity}; }                              \
    __device__ static Name of(T x) { return {x}; }                                    \
    __device__ Name with(Name other) const { return {function(value, other.value)}; } \
    __device__ T result() const { return value; }                                     \
  };

WEFT_PLAIN_REDUCER(Sum, T(0), fn::add)
WEFT_PLAIN_REDUCER(Max, lowest<T>(), fn::maximum)
WEFT_PLAIN_REDUCER(Min, highest<T>(), fn::minimum)

template <class T>
__device__ inline bool is_finite(T x) {
  return fn::abs(x) <= largest_finite<T>();
}

/// Floats keep an exponent apart as soon as a partial product would leave their range.
template <class T>
struct Prod {
  T value;
  i64 exponent;

  __device__ static Prod none() { return {1, 0}; }
  __device__ static Prod of(T x) { return {x, 0}; }
  __device__ Prod with(Prod other) const {
    const T product = fn::multiply(value, other.value);
    if constexpr (kIsFloat<T>) {
      if (!is_finite(product) || fn::abs(product) < least_normal<T>()) {
        const Prod a = in_parts();
        const Prod b = other.in_parts();
        return {a.value * b.value, a.exponent + b.exponent};
      }
    }
    return {product, exponent + other.exponent};
  }
  __device__ T result() const {
    if constexpr (kIsFloat<T>) {
      return fn::ldexp(value, T(exponent));
    } else {
      return value;
    }
  }

  __device__ Prod in_parts() const {
    if (!is_finite(value)) return *this;
    int own = 0;
    const T significand = T(::frexp(f64(value), &own));
    return {significand, exponent + own};
  }
};

template <class T>
struct Mean {
  static constexpr T kShrink = T(0x1p-64);

  T sum;
  T shrunk_sum;  // Times kShrink, so that it cannot overflow.
  i64 count;

  __device__ static Mean none() { return {0, 0, 0}; }
  __device__ static Mean of(T x) { return {x, x * kShrink, 1}; }
  __device__ Mean with(Mean other) const {
    return {sum + other.sum, shrunk_sum + other.shrunk_sum, count + other.count};
  }
  __device__ T result() const {
    if (is_finite(sum)) return sum / T(count);
    if (!is_finite(shrunk_sum)) return shrunk_sum;
    // Rounding must not take the mean of the largest floats beyond them.
    const T most = largest_finite<T>();
    return fn::maximum(fn::minimum(shrunk_sum / T(count) / kShrink, most), -most);
  }
};

template <class T>
struct LogSumExp {
  T max;
  T sum;  // Of exp(x - max).

  __device__ static LogSumExp none() { return {lowest<T>(), 0}; }
  __device__ static LogSumExp of(T x) { return {x, 1}; }
  __device__ LogSumExp with(LogSumExp other) const {
    const LogSumExp high = max > other.max ? *this : other;
    const LogSumExp low = max > other.max ? other : *this;
    return {high.max, high.sum + low.sum * fn::exp(max == other.max ? 0 : low.max - high.max)};
  }
  __device__ T result() const { return max + fn::log(sum); }
};

/// The squares of the inputs or, by Chan's formula, of their deviations. The mean is an offset from
/// one of the inputs, which keeps its digits far from 0. Outside the safe range `total` is minus
/// the root of the mean square, and merging works on scaled values.
template <class T, bool Centres, bool GivesSum = false>
struct Squares {
  T count;
  T pivot;
  T offset;
  T total;

  __device__ static Squares none() { return {0, 0, 0, 0}; }
  __device__ static Squares of(T x) {
    if (Centres) return {1, x, 0, x - x};
    return {1, 0, 0, is_safe(x * x) ? x * x : 0 - fn::abs(x)};
  }
  __device__ Squares with(Squares other) const {
    if (count == 0 || other.count == 0) return count == 0 ? other : *this;
    const Squares plain = unguarded_with(other);
    if (total >= 0 && other.total >= 0 && is_safe(plain.total)) return plain;
    const bool are_equal = pivot == other.pivot && offset == other.offset;
    if (are_equal && plain.total == 0 && total == 0) return plain;
    const T unit = unit_for(fn::maximum(largest(), other.largest()));
    return scaled(1 / unit).unguarded_with(other.scaled(1 / unit)).unscaled(unit);
  }
  __device__ T result() const { return GivesSum ? scaled(1).total : total; }

  // Beside a sum of this size, terms that underflowed do not matter.
  __device__ static bool is_safe(T sum) {
    return sum >= T(kSame<T, f32> ? 0x1p-80 : 0x1p-918) && sum <= largest_finite<T>();
  }
  // A power of two near `size` that is normal and has a normal inverse.
  __device__ static T unit_for(T size) {
    const T least = least_normal<T>();
    int exponent = 0;
    ::frexp(f64(size > 1 / least ? 1 / least : size > least ? size : least), &exponent);
    return fn::ldexp(T(1), T(exponent - 1));
  }
  __device__ T largest() const {
    const T root = total < 0 ? -total : fn::sqrt(total);
    return fn::maximum(root, fn::maximum(fn::abs(pivot), fn::abs(offset)));
  }
  __device__ Squares unguarded_with(Squares other) const {
    if (!Centres) return {count + other.count, 0, 0, total + other.total};
    const T share = other.count / (count + other.count);
    const T delta = (other.pivot - pivot) + (other.offset - offset);
    return {count + other.count, pivot, offset + delta * share,
            total + other.total + delta * delta * (count * share)};
  }
  // The unguarded state of the inputs times `factor`.
  __device__ Squares scaled(T factor) const {
    const T own = total * factor;
    return {count, pivot * factor, offset * factor, total < 0 ? own * (own * count) : own * factor};
  }
  // The guarded state of the inputs times `unit`. The pivot moves to the mean, which always fits.
  __device__ Squares unscaled(T unit) const {
    const T mean = pivot + offset;
    const T sum = total * unit * unit;
    const T root = fn::sqrt(total / count);
    const T full_root = is_finite(root) ? fn::minimum(root * unit, largest_finite<T>()) : root;
    return {count, mean * unit, (offset - (mean - pivot)) * unit,
            is_safe(sum) ? sum : 0 - full_root};
  }
};

template <class State>
__device__ __noinline__ State merge_out_of_line(State a, State b) {
  return a.with(b);
}

/// Welford's step, for which a rough share does. Few elements need the guards.
template <class T, bool Centres, bool GivesSum>
__device__ inline auto plus(Squares<T, Centres, GivesSum> state, T x) {
  using State = decltype(state);
  const auto [count, pivot, offset, total] = state;
  const T share = kSame<T, f32> ? T(__fdividef(1, f32(count + 1))) : 1 / (count + 1);
  const T first = Centres && count == 0 ? x : pivot;
  const T delta = Centres ? (x - first) - offset : x;
  State next{count + 1, first, 0, total + delta * delta};
  if (Centres)
    next = {count + 1, first, offset + delta * share, total + delta * delta * (count * share)};
  if (!(total >= 0 && (State::is_safe(next.total) || delta == 0)))
    next = merge_out_of_line(state, State::of(x));
  // So the compiler sees that the lanes of a thread have one count.
  next.count = count + 1;
  return next;
}

template <class T>
using SquaredDeviations = Squares<T, true, true>;
template <class T>
using GuardedSquares = Squares<T, false>;
template <class T>
using GuardedDeviations = Squares<T, true>;

/// Merges the states of `count` threads that lie `stride` apart into that of the first. Both are
/// powers of two, and the whole block must take part.
template <class State>
__device__ inline State merge_threads(State state, int stride, int count) {
  __shared__ State slots[kBlockThreads];
  int distance = stride * count / 2;
  for (; distance >= stride && distance >= kWarpThreads; distance /= 2) {
    slots[threadIdx.x] = state;
    __syncthreads();
    state = state.with(slots[threadIdx.x ^ distance]);
    __syncthreads();
  }
  for (; distance >= stride; distance /= 2) {
    constexpr int kWords = (sizeof state + 3) / 4;
    u32 words[kWords] = {};
    memcpy(words, &state, sizeof state);
#pragma unroll
    for (int i = 0; i < kWords; ++i) words[i] = __shfl_xor_sync(0xffffffffU, words[i], distance);
    State other;
    memcpy(&other, words, sizeof other);
    state = state.with(other);
  }
  return state;
}

/// The uniform values in block `number` of a draw, as runtime/cpu/philox.h defines them.
template <class T>
__device__ inline Pack<T, 16 / sizeof(T)> uniform_block(u64 key, u64 counter, u64 number) {
  u32 word[4] = {u32(number), u32(number >> 32), u32(counter), u32(counter >> 32)};
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64(word[0]) * 0xD2511F53U;
    const u64 second = u64(word[2]) * 0xCD9E8D57U;
    word[0] = u32(second >> 32) ^ word[1] ^ (u32(key) + round * 0x9E3779B9U);
    word[1] = u32(second);
    word[2] = u32(first >> 32) ^ word[3] ^ (u32(key >> 32) + round * 0xBB67AE85U);
    word[3] = u32(first);
  }
  Pack<T, 16 / sizeof(T)> values;
#pragma unroll
  for (int i = 0; i < int(16 / sizeof(T)); ++i) {
    if constexpr (kSame<T, f32>) {
      values.lane[i] = T(word[i] >> 8) * 0x1p-24F;
    } else {
      values.lane[i] = T((u64(word[2 * i + 1]) << 32 | word[2 * i]) >> 11) * 0x1p-53;
    }
  }
  return values;
}

}  // namespace weft

using namespace weft;
