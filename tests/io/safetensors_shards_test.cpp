#include <weft/io/safetensors.h>

#include "support/helpers.h"

namespace weft {
namespace {

class Shards : public testing::Test {
 protected:
  Shards() {
    std::filesystem::create_directory(folder_ / "model");
    save_safetensors(folder_ / "model/one", {{"a", counting({2})}, {"c", counting({4})}},
                     {{"format", "pt"}});
    save_safetensors(folder_ / "model/two", {{"b", counting({3})}}, {{"format", "pt"}, {"n", "2"}});
  }

  std::filesystem::path index_with(const std::string& weights) {
    return folder_.write("model/index.json", R"({"metadata": {"total_size": 36, "weight_map": [1]},
                                                 "weight_map": {)" +
                                                 weights + "}}");
  }
  State load(const std::string& weights) { return load_safetensors(index_with(weights)); }

  TemporaryFolder folder_;
  const std::string all_ = R"("a": "one", "b": "two", "c": "./one")";
};

TEST_F(Shards, LoadByTheirIndex) {
  const State state = load(all_);
  ASSERT_EQ(state.size(), 3);
  EXPECT_TRUE(has_same_bits(state.at("a"), counting({2})));
  EXPECT_TRUE(has_same_bits(state.at("b"), counting({3})));
  EXPECT_TRUE(has_same_bits(state.at("c"), counting({4})));
  EXPECT_EQ(load_safetensors_metadata(index_with(all_)), (Metadata{{"format", "pt"}, {"n", "2"}}));
  EXPECT_EQ(load_safetensors(folder_.write("model/bom", "\uFEFF\r\n" + read_file(index_with(all_))))
                .size(),
            3);
}

TEST_F(Shards, LinksMayLeaveTheFolderButNamesMayNot) {
  index_with(all_);
  for (const std::string name : {"index.json", "one", "two"}) {
    std::filesystem::rename(folder_ / "model" / name, folder_ / ("blob-" + name));
    std::filesystem::create_symlink("../blob-" + name, folder_ / "model" / name);
  }
  EXPECT_EQ(load_safetensors(folder_ / "model/index.json").size(), 3);
  for (const std::string& name : {std::string("../blob-two"), std::string("x/../../blob-two"),
                                  (folder_ / "blob-two").string()}) {
    EXPECT_ERROR(load(R"("b": ")" + name + '"'), "outside the index's folder") << name;
  }
  EXPECT_ERROR(load(R"("b": "two\u0000")"), "not a file name");
}

TEST_F(Shards, TheIndexAndTheShardsMustAgree) {
  EXPECT_ERROR(load(all_ + R"(, "d": "two")"), "the shard 'two': it lacks the tensor 'd'");
  EXPECT_ERROR(load(R"("a": "one")"), "the shard 'one': it has the tensor 'c'");
  EXPECT_ERROR(load(all_ + R"(, "d": "three")"), "the shard 'three': cannot read it: No such file");
  EXPECT_ERROR(load(R"("a": "index.json")"),
               "the shard 'index.json': it is not a safetensors file");
  EXPECT_ERROR(load(all_ + R"(, "a": "two")"), "the tensor 'a' twice");
  EXPECT_ERROR(load(R"("a": ["one"])"), "the shard of 'a' is not a file name");
  EXPECT_ERROR(load(R"("a": )"), "the index is not valid JSON");
  EXPECT_ERROR(load_safetensors(folder_.write("config.json", "{}")), "it has no weight_map");
  save_safetensors(folder_ / "model/two", {{"b", counting({3})}}, {{"format", "np"}});
  EXPECT_ERROR(load_safetensors_metadata(index_with(all_)), "'format' differs");
}

}  // namespace
}  // namespace weft
