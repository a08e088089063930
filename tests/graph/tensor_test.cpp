#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::ElementsAre;

TEST(Tensor, CopiesShareStorageAndClonesDoNot) {
  Tensor a = Tensor::of<float>({2}, {1, 2});
  const Tensor shared = a;
  const Tensor clone = a.clone();
  a.data<float>()[0] = 5;
  EXPECT_THAT(shared.to_vector<int>(), ElementsAre(5, 2));
  EXPECT_THAT(clone.to_vector<int>(), ElementsAre(1, 2));
}

TEST(Tensor, BorrowsWithoutCopying) {
  const std::vector<int64_t> values{1, 2, 3, 4};
  const Tensor borrowed = Tensor::borrow({2, 2}, values);
  EXPECT_EQ(borrowed.data<int64_t>().data(), values.data());
  EXPECT_EQ(borrowed.size(-1), 2);
  EXPECT_FALSE(borrowed.is_sole_owner());
}

TEST(Tensor, HoldsBooleansAndLargeIntegersExactly) {
  EXPECT_THAT(Tensor::of<bool>({2}, {true, false}).to_vector<bool>(), ElementsAre(true, false));
  const int64_t odd = (int64_t{1} << 60) + 1;
  EXPECT_EQ(Tensor::full({}, odd, DType::i64).item<int64_t>(), odd);
}

TEST(Tensor, MisuseIsAnError) {
  EXPECT_ERROR(Tensor::of<float>({2, 2}, {1, 2, 3}), "has 4 elements, but 3 were given");
  EXPECT_ERROR(Tensor::zeros({2}).data<double>(), "f64 of a f32 tensor");
  EXPECT_ERROR(Tensor::zeros({2}).item<float>(), "exactly one element");
  EXPECT_ERROR(Tensor::zeros({Dim::dynamic()}), "needs a fixed shape");
  EXPECT_ERROR(Tensor::full({}, 0.5, DType::i32), "0.5 does not fit i32");
  EXPECT_ERROR(Tensor::full({}, 256, DType::u8), "256 does not fit u8");
  EXPECT_ERROR(Tensor().shape(), "holds nothing");
}

// Every value survives the round trip, and every midpoint goes to the even neighbour.
template <class Half>
void expect_rounding_to_nearest_even(uint16_t largest_finite) {
  const auto bits = [](float value) { return std::bit_cast<uint16_t>(Half(value)); };
  for (uint16_t low = 0; low < largest_finite; ++low) {
    const auto high = static_cast<uint16_t>(low + 1);
    const float a = std::bit_cast<Half>(low);
    const float b = std::bit_cast<Half>(high);
    const float middle = a + (b - a) / 2;
    ASSERT_EQ(bits(a), low);
    ASSERT_EQ(bits(-a), low | 0x8000);
    ASSERT_EQ(bits(middle), low % 2 == 0 ? low : high);
    ASSERT_EQ(bits(std::nextafter(middle, a)), low);
    ASSERT_EQ(bits(std::nextafter(middle, b)), high);
  }
  EXPECT_EQ(float{Half(std::numeric_limits<float>::max())}, kInf);
  EXPECT_TRUE(std::isnan(float{Half(std::bit_cast<float>(0x7f800001U))}));
  EXPECT_TRUE(std::isnan(float{Half(std::bit_cast<float>(0xffffffffU))}));
}

TEST(Half, RoundsToNearestEvenAndKeepsNan) {
  expect_rounding_to_nearest_even<Float16>(0x7bff);
  expect_rounding_to_nearest_even<BFloat16>(0x7f7f);
  EXPECT_EQ(float{std::bit_cast<Float16>(uint16_t{0x7bff})}, 65504);
  EXPECT_EQ(float{std::bit_cast<Float16>(uint16_t{1})}, 0x1p-24F);
  EXPECT_EQ(float{Float16(65520.0F)}, kInf);
}

TEST(Half, F64IsRoundedOnce) {
  EXPECT_EQ(Tensor::full({}, 1 + 0x1p-11 + 0x1p-40, DType::f16).item<double>(), 1 + 0x1p-10);
}

}  // namespace
}  // namespace weft
