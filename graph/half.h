// The two 16-bit float types, as storage: arithmetic on them happens in f32. Conversions round to
// nearest even and have no branches, so loops over them vectorise.
#pragma once

#include <bit>
#include <cstdint>

namespace weft {

/// IEEE 754 binary16, the element type of `DType::f16`.
class Float16 {
 public:
  Float16() = default;

  explicit constexpr Float16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffffU;
    const uint32_t normal = (magnitude - kRebias + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    const uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
    const uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    const uint32_t sign = (word >> 16) & 0x8000U;
    bits_ = static_cast<uint16_t>(sign | (magnitude < 0x47800000U ? finite : beyond));
  }

  constexpr operator float() const {
    const uint32_t magnitude = bits_ & 0x7fffU;
    const auto subnormal =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + (magnitude < 0x7c00U ? kRebias : 2 * kRebias);
    return std::bit_cast<float>(((bits_ & 0x8000U) << 16) |
                                (magnitude < 0x400U ? subnormal : normal));
  }

 private:
  static constexpr uint32_t kRebias = (127U - 15U) << 23;
  uint16_t bits_ = 0;
};

/// The upper half of an f32, the element type of `DType::bf16`.
class BFloat16 {
 public:
  BFloat16() = default;

  explicit constexpr BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    const uint32_t rounded = word + 0x7fffU + ((word >> 16) & 1U);
    bits_ = static_cast<uint16_t>((is_nan ? word | 0x400000U : rounded) >> 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_ = 0;
};

}  // namespace weft
