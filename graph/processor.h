// Code that is compiled for several levels of processor, and the choice among them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

// The x86 extensions that such code may use, as X(bit, name, compiler's macro).
#define WEFT_X86_FEATURES(X)     \
  X(0, "sse4.2", __SSE4_2__)     \
  X(1, "avx", __AVX__)           \
  X(2, "avx2", __AVX2__)         \
  X(3, "fma", __FMA__)           \
  X(4, "bmi2", __BMI2__)         \
  X(5, "avx512f", __AVX512F__)   \
  X(6, "avx512bw", __AVX512BW__) \
  X(7, "avx512dq", __AVX512DQ__) \
  X(8, "avx512vl", __AVX512VL__) \
  X(9, "avx512vbmi", __AVX512VBMI__)

// A feature's macro expands to 1 where it is defined, and stays a name where it is not.
#define WEFT_FEATURE_TEXT(macro) #macro
#define WEFT_FEATURE_BIT(bit, name, macro) | (WEFT_FEATURE_TEXT(macro)[0] == '1' ? 1U << (bit) : 0U)
#define WEFT_FEATURES_OF_THIS_FILE (0U WEFT_X86_FEATURES(WEFT_FEATURE_BIT))

namespace weft::detail {

/// A bit for each of those extensions.
using Features = uint32_t;

constexpr Features kAvx2Features = 0x1f;
constexpr Features kAvx512Features = 0x1ff;

/// An environment variable that is 0, 1 or not set. Throws for anything else.
std::optional<bool> switch_in_environment(const char* name);

/// The position of the last level that this processor has and WEFT_CPU_LEVEL allows. That variable
/// cannot rule out the first, but if the processor lacks even that, this throws.
size_t best_level(std::span<const Features> needs);

/// The same for tables that have their `needs` as a member.
template <class Table, class... Others>
const Table& best_of(const Table& first, const Others&... others) {
  const Table* const tables[] = {&first, &others...};
  const Features needs[] = {first.needs, others.needs...};
  return *tables[best_level(needs)];
}

}  // namespace weft::detail
