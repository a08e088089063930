#include "support/helpers.h"

namespace weft {
namespace {

using testing::ElementsAre;

Values order_of(Batches& batches, int64_t epoch) {
  Values order;
  for (const Tensors& batch : batches.epoch(epoch)) {
    std::ranges::copy(batch[0].to_vector<double>(), std::back_inserter(order));
  }
  return order;
}

TEST(Batches, AnEpochVisitsEachRowOnceWithItsPartnersAndEndsShort) {
  Batches batches({counting({10}, DType::i64), counting({10, 2})}, {.batch_size = 4});
  std::vector<Tensors> kept;
  for (const Tensors& batch : batches.epoch(0)) kept.push_back(batch);
  std::vector<int64_t> sizes;
  Values seen;
  for (const Tensors& batch : kept) {
    sizes.push_back(batch[0].size(0));
    for (int64_t row = 0; row < sizes.back(); ++row) {
      seen.push_back(batch[0].to_vector<double>()[row]);
      EXPECT_EQ(batch[1].data<float>()[2 * row + 1], 2 * seen.back() + 1);
    }
  }
  EXPECT_THAT(sizes, ElementsAre(4, 4, 2));
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(counting({10}).to_vector<double>()));
}

TEST(Batches, TheOrderDependsOnSeedAndEpochAlone) {
  Batches a({counting({50})}, {.batch_size = 8, .seed = 1});
  Batches b({counting({50})}, {.batch_size = 7, .seed = 1});
  Batches other({counting({50})}, {.batch_size = 8, .seed = 2});
  EXPECT_NE(order_of(a, 0), order_of(a, 1));
  EXPECT_EQ(order_of(a, 1), order_of(b, 1));
  EXPECT_NE(order_of(a, 1), order_of(other, 0));
  Batches plain({counting({5})}, {.batch_size = 2, .shuffle = false, .drop_last = true});
  EXPECT_THAT(order_of(plain, 3), ElementsAre(0, 1, 2, 3));
}

TEST(Batches, BadArgumentsAreErrors) {
  EXPECT_ERROR(Batches({counting({3}), counting({4})}, {}), "rows differ: (3) and (4)");
  EXPECT_ERROR(Batches({counting({3})}, {.batch_size = 0}), "cannot be 0");
  EXPECT_ERROR(Batches({counting({})}, {}), "scalar");
  EXPECT_ERROR(Batches({counting({3})}, {}).get(0, 3), "outside [0, 3)");
}

TEST(Batches, TheShardsOfABatchJoinToIt) {
  const Tensors data{counting({9, 2})};
  Batches whole(data, {.batch_size = 7});
  for (int index = 0; index < 2; ++index) {
    Values joined;
    Extents rows;
    for (int shard = 0; shard < 3; ++shard) {
      const Tensor part = Batches(data, {.batch_size = 7, .shard = {shard, 3}}).get(0, index)[0];
      EXPECT_TRUE(has_same_bits(part, take_shard(whole.get(0, index), {shard, 3})[0]));
      std::ranges::copy(part.to_vector<double>(), std::back_inserter(joined));
      rows.push_back(part.size(0));
    }
    EXPECT_EQ(joined, whole.get(0, index)[0].to_vector<double>());
    EXPECT_EQ(rows, (index == 0 ? Extents{3, 2, 2} : Extents{1, 1, 0}));
  }
  EXPECT_ERROR(Batches(data, {.shard = {2, 2}}), "the shard 2 is not in [0, 2)");
}

}  // namespace
}  // namespace weft
