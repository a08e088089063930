#include <weft/io/npy.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/helpers.h"

namespace weft {
namespace {

using namespace std::string_literals;

std::string npy_with(const std::string& header, const std::string& data = "", char version = 1) {
  const auto length = static_cast<uint32_t>(header.size());
  return "\x93NUMPY"s + version + '\0' +
         std::string(reinterpret_cast<const char*>(&length), version == 1 ? 2 : 4) + header + data;
}

std::string header_of(const char* descr, const std::string& shape, const char* fortran = "False") {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", descr, fortran,
                     shape);
}

class Npy : public testing::Test {
 protected:
  Tensor load(const std::string& contents) { return load_npy(folder_.write("a.npy", contents)); }

  TemporaryFolder folder_;
};

TEST_F(Npy, EveryDtypeAndShapeComesBack) {
  for (const DType dtype :
       {DType::f16, DType::f32, DType::f64, DType::i32, DType::i64, DType::u8, DType::boolean}) {
    for (const Shape& shape :
         {Shape{}, Shape{5}, Shape{2, 0}, Shape{2, 3}, Shape(Extents(32, 1))}) {
      const Tensor value = random_tensor(shape, 1, dtype, 0, 3);
      save_npy(folder_ / "a.npy", value);
      EXPECT_TRUE(has_same_bits(load_npy(folder_ / "a.npy"), value)) << dtype << shape;
    }
  }
}

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(folder_ / "a.npy", vector_of({1.5}));
  EXPECT_EQ(read_file(folder_ / "a.npy"),
            npy_with(fmt::format("{:<117}\n", header_of("<f4", "1,")), "\0\0\xc0\x3f"s));
  EXPECT_ERROR(save_npy(folder_ / "a.npy", vector_of({1}, DType::bf16)), "NumPy has no bf16");
}

TEST_F(Npy, ReadsEveryVersionAndSpelling) {
  const Tensor expected = tensor({1, 2}, {7, 8}, DType::u8);
  for (const char version : {1, 2, 3}) {
    EXPECT_TRUE(
        has_same_bits(load(npy_with(header_of("|u1", "1, 2"), "\7\10", version)), expected));
  }
  const std::string terse = R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})";
  EXPECT_TRUE(has_same_bits(load(npy_with(terse, "\7\10")), expected));
}

TEST_F(Npy, ReadsBigEndianAndFortranOrder) {
  EXPECT_TRUE(
      has_same_bits(load(npy_with(header_of(">f4", ""), "\x3f\xc0\0\0"s)), tensor({}, {1.5})));
  EXPECT_TRUE(
      has_same_bits(load(npy_with(header_of(">i2", "2, 2", "True"), "\xff\xfe\0\1\1\0\0\3"s)),
                    tensor({2, 2}, {-2, 256, 1, 3}, DType::i32)));
  const std::string counted = "\0\1\2\3\4\5\6\7\10\11\12\13"s;
  EXPECT_TRUE(has_same_bits(load(npy_with(header_of("|u1", "2, 3, 2", "True"), counted)),
                            tensor({2, 3, 2}, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, DType::u8)));
  EXPECT_EQ(load(npy_with(header_of("<f8", "0, 3", "True"))).shape(), (Shape{0, 3}));
}

TEST_F(Npy, EveryTruncationIsAnError) {
  const std::string whole = npy_with(header_of("<i4", "2,"), "12345678");
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_ERROR(load(whole.substr(0, length)), "truncated") << length;
  }
  EXPECT_ERROR(load(whole + "x"), "more data than its shape");
}

TEST_F(Npy, WhatWeftCannotHoldIsNamed) {
  for (const char* descr : {"<c8", "|O", "<U3", "<M8[ns]", "<f16", "|V2", "<", ""}) {
    EXPECT_ERROR(load(npy_with(header_of(descr, ""))), fmt::format("no dtype for '{}'", descr));
  }
  EXPECT_ERROR(load(npy_with("{'descr': [('a', '<f4')]}")), "structured arrays");
  EXPECT_ERROR(load(npy_with(header_of("<u8", ""), std::string(8, '\xff'))), "does not fit in i64");
  const std::string ones = fmt::to_string(fmt::join(std::vector(33, 1), ","));
  EXPECT_ERROR(load(npy_with(header_of("|u1", ones), "1")), "rank 33 is above the limit");
}

TEST_F(Npy, DamageIsNamedBeforeAllocating) {
  EXPECT_ERROR(load("1,2,3\n4,5,6\n"), "not an npy file");
  EXPECT_ERROR(load("PK\3\4...."), "npz");
  EXPECT_ERROR(load(npy_with("{}", "", 4)), "format version 4.0");
  EXPECT_ERROR(load("\x93NUMPY\2\0\xff\xff\xff\xff"s), "above the limit");
  EXPECT_ERROR(load(npy_with(header_of("<f8", "1000000000000000,"))), "truncated");
  EXPECT_ERROR(load(npy_with(header_of("<f8", "4294967296, 4294967296"))), "2^56 elements");
  for (const char* shape : {"-1,", "99999999999999999999,", "(1,),", ","}) {
    EXPECT_ERROR(load(npy_with(header_of("<f4", shape))), "expected a size") << shape;
  }
  EXPECT_ERROR(load(npy_with(header_of("<f4", "", "1"))), "expected True or False");
  EXPECT_ERROR(load(npy_with(header_of("<f4", "") + "x")), "expected its end at 'x'");
  EXPECT_ERROR(load(npy_with("{'descr")), "expected a string");
  EXPECT_ERROR(load(npy_with("{'shape': (), 'shape': ()}")), "the key 'shape' twice");
  EXPECT_ERROR(load(npy_with("{'size': 1}")), "unknown key 'size'");
  EXPECT_ERROR(load(npy_with("{'shape': ()}")), "has no descr");
}

}  // namespace
}  // namespace weft
