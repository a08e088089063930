#include <zlib.h>

#include "support/helpers.h"

namespace weft {
namespace {

using namespace std::string_literals;

class Idx : public testing::Test {
 protected:
  Tensor load(const std::string& contents) { return load_idx(folder_.write("data.idx", contents)); }

  std::string gzipped(const std::string& contents) {
    gzFile file = gzopen((folder_ / "data.gz").c_str(), "wb");
    gzwrite(file, contents.data(), contents.size());
    gzclose(file);
    return read_file(folder_ / "data.gz");
  }

  const std::string bytes_ = "\0\0\x08\2\0\0\0\2\0\0\0\3\0\1\2\3\4\xff"s;
  TemporaryFolder folder_;
};

TEST_F(Idx, ReadsPlainAndGzippedFiles) {
  const Tensor expected = tensor({2, 3}, {0, 1, 2, 3, 4, 255}, DType::u8);
  EXPECT_TRUE(is_near(load(bytes_), expected));
  EXPECT_TRUE(is_near(load(gzipped(bytes_)), expected));
}

TEST_F(Idx, ReadsEveryBigEndianElementType) {
  EXPECT_TRUE(is_near(load("\0\0\x09\1\0\0\0\2\xfe\7"s), vector_of({-2, 7}, DType::i32)));
  EXPECT_TRUE(is_near(load("\0\0\x0b\1\0\0\0\2\xff\xfe\1\2"s), vector_of({-2, 258}, DType::i32)));
  EXPECT_TRUE(is_near(load("\0\0\x0c\1\0\0\0\1\0\1\0\2"s), vector_of({65538}, DType::i32)));
  EXPECT_TRUE(is_near(load("\0\0\x0d\0\x3f\xc0\0\0"s), tensor({}, {1.5})));
  EXPECT_TRUE(is_near(load("\0\0\x0e\0\xc0\4\0\0\0\0\0\0"s), tensor({}, {-2.5}, DType::f64)));
}

TEST_F(Idx, EveryTruncationIsAnError) {
  for (const std::string& whole : {bytes_, gzipped(bytes_)}) {
    for (size_t length = 0; length < whole.size(); ++length) {
      EXPECT_ERROR(load(whole.substr(0, length)), "truncated") << length;
    }
  }
}

TEST_F(Idx, GzipBombsAreRefusedUnread) {
  const std::string zeros(17 << 20, '\0');
  EXPECT_ERROR(load(gzipped("\0\0\x08\1\1\x10\0\0"s + zeros)),
               "would unpack to 17825792, above the limit of 100 times");
  EXPECT_ERROR(load(gzipped(bytes_ + zeros)), "more data than its shape");
  // A file that unpacks to little may shrink as much as it likes.
  EXPECT_EQ(load(gzipped("\0\0\x08\1\0\x10\0\0"s + zeros.substr(0, 1 << 20))).size(), 1 << 20);
}

TEST_F(Idx, HugeShapesAreRefusedBeforeAllocating) {
  EXPECT_ERROR(load("\0\0\x0e\1\xff\xff\xff\xff"s), "more than it can hold");
  EXPECT_ERROR(load("\0\0\x08\3"s + std::string(12, '\xff')), "2^56 elements");
  EXPECT_ERROR(load("\0\0\x08\x21"s + std::string(4 * 33, '\0')), "rank 33 is above the limit");
}

TEST_F(Idx, OtherDamageIsNamed) {
  EXPECT_ERROR(load_idx(folder_ / "absent"), "absent': cannot read it: No such file");
  EXPECT_ERROR(load_idx(folder_ / ""), "it is a folder");
  EXPECT_ERROR(load("label,pixel\n"), "not an IDX file");
  EXPECT_ERROR(load("\0\0\x07\0"s), "0x07 is no element type");
  EXPECT_ERROR(load(bytes_ + "x"), "more data than its shape");
  EXPECT_ERROR(load(gzipped("\0\0\x08\2\0\xff\xff\xff\0\xff\xff\xff"s)), "more than it can hold");
  std::string damaged = gzipped(bytes_);
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_ERROR(load(damaged), "damaged");
}

}  // namespace
}  // namespace weft
