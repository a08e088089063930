#include <weft/io/npz.h>

#include "io/zip_bytes.h"
#include "support/helpers.h"

namespace weft {
namespace {

class Npz : public testing::Test {
 protected:
  std::string npy_of(const Tensor& value) {
    save_npy(folder_ / "a.npy", value);
    return read_file(folder_ / "a.npy");
  }
  State load(const std::string& contents, const NpzOptions& options = {}) {
    return load_npz(folder_.write("a.npz", contents), options);
  }

  TemporaryFolder folder_;
  const std::string npy_ = npy_of(counting({2, 3}));
};

TEST_F(Npz, ReadsPlainAndCompressedArraysByName) {
  const Tensor labels = counting({5000}, DType::i64);
  const State arrays = load(zip_bytes({{"x.npy", npy_},
                                       {"größe/", ""},
                                       {"größe/y.npy.npy", npy_of(labels), true},
                                       {"__MACOSX/._x.npy", "?"}}));
  ASSERT_EQ(arrays.size(), 2);
  EXPECT_TRUE(has_same_bits(arrays.at("x"), counting({2, 3})));
  EXPECT_TRUE(has_same_bits(arrays.at("größe/y.npy"), labels));
  EXPECT_TRUE(load(zip_bytes({})).empty());
}

TEST_F(Npz, TheUnpackedSizeHasALimit) {
  const std::string two = zip_bytes({{"a.npy", npy_, true}, {"b.npy", npy_, true}});
  const int64_t bytes = 2 * std::ssize(npy_);
  EXPECT_EQ(load(two, {.max_unpacked_bytes = bytes}).size(), 2);
  EXPECT_ERROR(load(two, {.max_unpacked_bytes = bytes - 1}), "the option max_unpacked_bytes");
  EXPECT_ERROR(load(two, {.max_unpacked_bytes = -1}), "cannot be -1");
  // Were it unpacked first, the error would be another.
  const std::string noise = npy_of(random_tensor({200'000}, 1));
  EXPECT_ERROR(load(zip_bytes({{"a.npy", noise, true, 300 << 20}})), "limit of 268435456 bytes");
}

TEST_F(Npz, DamageIsNamed) {
  const std::string whole = zip_bytes({{"a.npy", npy_}});
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_ERROR(load(whole.substr(0, length)), "truncated") << length;
  }
  std::string flipped = whole;
  flipped[whole.find(npy_) + npy_.size() - 1] ^= 1;
  EXPECT_ERROR(load(flipped), "the member 'a.npy': it is damaged: CRC error");
  EXPECT_ERROR(load(zip_bytes({{"a.npy", npy_, true, uint64_t{1} << 40}})), "cannot hold its");
  EXPECT_ERROR(load(zip_bytes({{"a.npy", npy_ + "x", true, npy_.size()}})), "the member 'a.npy'");
  EXPECT_ERROR(load(zip_bytes({{"a.npy", npy_}, {"a", npy_}})), "the array 'a' twice");
  EXPECT_ERROR(load(zip_bytes({{"notes.txt", "some words"}})),
               "'notes.txt': it is not an npy file");
}

}  // namespace
}  // namespace weft
