#include "support/helpers.h"

namespace weft {
namespace {

TEST(ProductsWithAWeight, AreExactForAnyRowsAndAnyLayout) {
  for (const DType dtype : {DType::f32, DType::f64, DType::bf16, DType::f16}) {
    for (const Shape& rows :
         {Shape{1, 1}, Shape{2}, Shape{4}, Shape{7}, Shape{2, 5}, Shape{31}, Shape{53}}) {
      const Node x =
          whole_numbers(with_axes_replaced(rows, rows.rank(), rows.rank(), {261}), 1, dtype);
      const Node weight = whole_numbers({259, 261}, 2, dtype);
      const Node bias = whole_numbers({259}, 3, DType::f32);
      for (const Node& right : {transpose(weight), flip(transpose(weight), 1),
                                flip(transpose(weight), 0), reshape(weight, {261, 259})}) {
        const Node exact = cast(matmul(cast(x, DType::i64), cast(right, DType::i64)), dtype);
        const auto finished = [&](const Node& y) { return evaluate(cast(y, DType::f32) + bias); };
        EXPECT_TRUE(is_near(finished(matmul(x, right)), finished(exact))) << dtype << rows;
      }
    }
  }
}

TEST(ProductsWithAWeight, AreExactOverSeveralPassesOfTheDepth) {
  const Node weight = whole_numbers({70, 2100}, 2, DType::f32);
  for (const int64_t rows : {3, 14, 19}) {
    const Node x = whole_numbers({rows, 2100}, 1, DType::f32);
    const Node exact = matmul(cast(x, DType::i64), transpose(cast(weight, DType::i64)));
    EXPECT_TRUE(is_near(evaluate(matmul(x, transpose(weight))), evaluate(cast(exact, DType::f32))));
  }
}

TEST(ProductsWithAWeight, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Node y = nn::Linear("fc", 300, 700)(given(random_tensor({5, 300}, 1)));
  EXPECT_TRUE(
      has_same_bits(Executor({.threads = 3}).evaluate(y), Executor({.threads = 1}).evaluate(y)));
}

TEST(ProductsWithAWeight, MakeNoWideCopyOfAHalfType) {
  const nn::Linear layer("fc", 1024, 1024, {.dtype = DType::bf16});
  for (const int64_t rows : {1, 40}) {
    const Function f =
        Executor({.threads = 1}).compile({}, {layer(whole_numbers({rows, 1024}, 1, DType::bf16))});
    f();
    EXPECT_LT(f.stats().arena_bytes, 1024 * 1024);
  }
}

}  // namespace
}  // namespace weft
