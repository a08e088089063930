#include <weft/io/safetensors.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/helpers.h"

namespace weft {
namespace {

using namespace std::string_literals;

std::string safetensors_with(const std::string& header, const std::string& data = "") {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string entry(const char* name, const char* dtype, const std::string& shape,
                  const char* offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

class Safetensors : public testing::Test {
 protected:
  State load(const std::string& contents) { return load_safetensors(folder_.write("a", contents)); }
  State load_members(const std::string& members, const std::string& data = "") {
    return load(safetensors_with("{" + members + "}", data));
  }
  Tensor load_one(const char* dtype, const std::string& data) {
    return load_members(entry("x", dtype, "2", fmt::format("0,{}", data.size()).c_str()),
                        data)["x"];
  }

  TemporaryFolder folder_;
};

TEST_F(Safetensors, EveryDtypeShapeAndNameComesBack) {
  State state{{"scalar", tensor({}, {kNan})},
              {"", Tensor::zeros({0, 3})},
              {"\"quoted\"\n\\ größe\0."s, vector_of({-0.0, kInf, 1e-45})}};
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64, DType::i32, DType::i64,
                            DType::u8, DType::boolean}) {
    state[to_string(dtype)] = counting({3, 1, 5}, dtype);
  }
  const Metadata metadata{{"note", "a \"b\"\n€"}, {"dtype", ""}};
  save_safetensors(folder_ / "a", state, metadata);
  const State loaded = load_safetensors(folder_ / "a");
  ASSERT_EQ(loaded.size(), state.size());
  for (const auto& [name, value] : state)
    EXPECT_TRUE(has_same_bits(loaded.at(name), value)) << name;
  EXPECT_EQ(load_safetensors_metadata(folder_ / "a"), metadata);

  save_safetensors(folder_ / "a", {});
  EXPECT_TRUE(load_safetensors(folder_ / "a").empty());
}

TEST_F(Safetensors, WritesEachTensorAligned) {
  save_safetensors(folder_ / "a", {{"a", vector_of({7}, DType::u8)}, {"b", vector_of({1.5})}});
  const std::string header =
      "{" + entry("b", "F32", "1", "0,4") + "," + entry("a", "U8", "1", "4,5") + "}";
  EXPECT_EQ(read_file(folder_ / "a"),
            safetensors_with(fmt::format("{:<112}", header), "\0\0\xc0\x3f\7"s));
}

TEST_F(Safetensors, WidensTheIntegersThatWeftLacks) {
  const auto gives = [](const Tensor& loaded, const Values& values, DType dtype) {
    return has_same_bits(loaded, vector_of(values, dtype));
  };
  EXPECT_TRUE(gives(load_one("I8", "\x80\x7f"), {-128, 127}, DType::i32));
  EXPECT_TRUE(gives(load_one("I16", "\xfe\xff\2\1"), {-2, 258}, DType::i32));
  EXPECT_TRUE(gives(load_one("U16", "\xfe\xff\2\1"), {65534, 258}, DType::i32));
  EXPECT_TRUE(gives(load_one("U32", "\xff\xff\xff\xff\1\0\0\0"s), {4294967295, 1}, DType::i64));
  EXPECT_TRUE(gives(load_one("U64", "\0\0\0\0\1\0\0\0\2\0\0\0\0\0\0\0"s), {0x1p32, 2}, DType::i64));
  EXPECT_TRUE(gives(load_one("BOOL", "\0\xff"s), {0, 1}, DType::boolean));
  EXPECT_ERROR(load_one("U64", std::string(16, '\xff')), "'x': 18446744073709551615 does not fit");
  EXPECT_ERROR(load_one("F8_E4M3", "ab"), "'x': Weft has no dtype for 'F8_E4M3'");
}

TEST_F(Safetensors, AcceptsAnyOrderAndFieldsThatItDoesNotKnow) {
  State state = load_members(
      R"("a": {"more": {"shape": [null]}, "data_offsets": [1, 2], "shape": [], "dtype": "U8"},)"
      R"("__metadata__": null,)" +
          entry("b", "U8", "", "0,1") + "," + entry("c", "F64", "0", "1,1"),
      "\5\6");
  EXPECT_EQ(state["a"].item<int>(), 6);
  EXPECT_EQ(state["b"].item<int>(), 5);
  EXPECT_EQ(state["c"].shape(), Shape{0});
}

TEST_F(Safetensors, EveryTruncationIsAnError) {
  const std::string whole = safetensors_with("{" + entry("x", "I32", "2", "0,8") + "}", "12345678");
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_ERROR(load(whole.substr(0, length)), "truncated") << length;
  }
  EXPECT_ERROR(load(whole + "ab"), "2 bytes follow the last tensor");
}

TEST_F(Safetensors, EntriesMustCoverTheDataExactly) {
  const std::string a = entry("a", "U8", "2", "0,2") + ",";
  EXPECT_ERROR(load_members(a + entry("b", "U8", "2", "1,3"), "123"), "'b' overlaps 'a'");
  EXPECT_ERROR(load_members(a + entry("b", "U8", "1", "3,4"), "1234"), "gap before 'b'");
  EXPECT_ERROR(load_members(entry("a", "F32", "2", "0,4"), "1234"), "needs 8 bytes");
  EXPECT_ERROR(load_members(entry("a", "U8", "2", "2,0")), "not a beginning and an end");
  EXPECT_ERROR(load_members(entry("a", "U8", "2", "2")), "not a beginning and an end");
}

TEST_F(Safetensors, HugeClaimsAreRefusedBeforeAllocating) {
  EXPECT_ERROR(load(std::string(9, '\xff')), "above the limit of 100000000");
  EXPECT_ERROR(load_members(entry("a", "U8", "1000000000000000", "0,1000000000000000")),
               "truncated: the data has 0 of");
  EXPECT_ERROR(load_members(entry("a", "F32", "4294967296,4294967296", "0,0")), "2^56 elements");
  for (const char* size : {"-1", "1.5", "9223372036854775808", "1e30", "[1]", "\"1\""}) {
    EXPECT_ERROR(load_members(entry("a", "U8", size, "0,1"), "1"), "not a list of integers")
        << size;
  }
  const std::string ones = fmt::to_string(fmt::join(std::vector(33, 1), ","));
  EXPECT_ERROR(load_members(entry("a", "U8", ones, "0,1"), "1"), "more than 32 numbers");
  EXPECT_ERROR(load_members(R"("a":{"b":)" + std::string(1'000'000, '[')), "more than 16 deep");
}

TEST_F(Safetensors, OtherDamageIsNamed) {
  const std::string a = entry("a", "U8", "0", "0,0");
  EXPECT_ERROR(load_members(a + "," + a), "the key 'a' twice");
  EXPECT_ERROR(load_members(R"("a":{"shape":[],"shape":[]})"), "the key 'shape' twice");
  EXPECT_ERROR(load_members(R"("a":{"dtype":"U8","shape":[]})"), "'a' has no data_offsets");
  EXPECT_ERROR(load_members(R"("a":{"dtype":8})"), "dtype of 'a' is not a string");
  EXPECT_ERROR(load_members(R"("a":[])"), "'a' is not a JSON object");
  EXPECT_ERROR(load_members(R"("__metadata__":{"step":1})"), "metadata 'step' is not a string");
  EXPECT_ERROR(load_members("\"\xff\":{}"), "not valid JSON at its byte 3");
  EXPECT_ERROR(load(safetensors_with("{}\0x"s)), "not valid JSON");
  EXPECT_ERROR(load(safetensors_with("[]")), "header is not a JSON object");
  EXPECT_ERROR(load("version 1\noid sha256:0\n"), "Git LFS pointer");
  EXPECT_ERROR(load_safetensors(folder_ / "absent"), "absent': cannot read it: No such file");
  EXPECT_ERROR(load_safetensors(folder_ / ""), "it is a folder");
}

TEST_F(Safetensors, WhatCouldNotBeReadBackIsNotWritten) {
  const Tensor one = vector_of({1});
  EXPECT_ERROR(save_safetensors(folder_ / "a", {{"__metadata__", one}}), "reserves the name");
  EXPECT_ERROR(save_safetensors(folder_ / "a", {{"\xff", one}}), "not valid UTF-8");
  EXPECT_ERROR(save_safetensors(folder_ / "a", {}, {{"key", "\xff"}}), "not valid UTF-8");
  EXPECT_ERROR(save_safetensors(folder_ / "a", {{"w", Tensor()}}), "'w' holds nothing");
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / ""));
}

}  // namespace
}  // namespace weft
