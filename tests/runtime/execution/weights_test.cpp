#include "support/helpers.h"

namespace weft {
namespace {

using testing::ElementsAre;
using testing::Key;

class Weights : public testing::Test {
 protected:
  const Node x = placeholder("x", {1, 1});
  const Node encoded = nn::Linear("encoder", 1, 1, {.bias = false})(x);
  const Node decoded = nn::Linear("decoder", 1, 1, {.bias = false})(encoded);
  const State file{{"encoder.weight", tensor({1, 1}, {2})},
                   {"decoder.weight", tensor({1, 1}, {3})}};
  Executor executor;

  float output() { return executor.evaluate(decoded, {{x, tensor({1, 1}, {1})}}).item<float>(); }
};

TEST_F(Weights, ReachVariablesWheneverThoseAreCompiled) {
  executor.compile({x}, {encoded});
  EXPECT_THAT(executor.load_weights({decoded}, file).loaded,
              ElementsAre("decoder.weight", "encoder.weight"));
  EXPECT_EQ(output(), 6);
}

TEST_F(Weights, ThatMatchNoNameAreAlwaysAnError) {
  State prefixed;
  for (const auto& [name, value] : file) prefixed["module." + name] = value;
  EXPECT_ERROR(
      executor.load_weights({decoded}, prefixed, {.allow_missing = true, .allow_extra = true}),
      "load_weights: no name matches: the 2 variables have names like 'decoder.weight', and "
      "the 2 entries like 'module.decoder.weight'");
  executor.load_weights({decoded}, prefixed, {.strip_prefix = "module."});
  EXPECT_EQ(output(), 6);
}

TEST_F(Weights, ThatDoNotFitChangeNothing) {
  const float before = output();
  State bad = file;
  bad["encoder.weight"] = vector_of({1, 2});
  EXPECT_ERROR(executor.load_weights({decoded}, bad),
               "'encoder.weight' is f32 (1, 1) but was given f32 (2)");
  bad["encoder.weight"] = tensor({1, 1}, {1}, DType::i64);
  EXPECT_ERROR(executor.load_weights({decoded}, bad), "but was given i64");
  bad.erase("encoder.weight");
  EXPECT_ERROR(executor.load_weights({decoded}, bad),
               "missing 'encoder.weight' (see allow_missing)");
  EXPECT_ERROR(executor.load_weights({encoded}, file), "extra 'decoder.weight' (see allow_extra)");
  EXPECT_EQ(output(), before);

  bad["other"] = vector_of({1});
  const LoadReport report =
      executor.load_weights({decoded}, bad, {.allow_missing = true, .allow_extra = true});
  EXPECT_THAT(report.missing, ElementsAre("encoder.weight"));
  EXPECT_THAT(report.extra, ElementsAre("other"));
}

TEST_F(Weights, AreListedInPartWhereHundredsAreWrong) {
  State many = file;
  for (int number = 100; number < 600; ++number) many[std::to_string(number)] = vector_of({1});
  EXPECT_ERROR(executor.load_weights({decoded}, many),
               "extra '100', '101', '102', '103', '104' and 495 more");
}

TEST_F(Weights, AreConvertedBetweenFloatTypes) {
  State halves;
  for (const auto& [name, value] : file) halves[name] = value.astype(DType::bf16);
  executor.load_weights({decoded}, halves);
  EXPECT_EQ(output(), 6);
}

TEST_F(Weights, AreNotSharedWithTheCaller) {
  executor.load_weights({decoded}, file);
  executor.compile({x}, {},
                   Sgd({.learning_rate = 1}).minimize(reduce_sum(decoded)))({tensor({1, 1}, {1})});
  EXPECT_EQ(file.at("encoder.weight").item<float>(), 2);
}

TEST_F(Weights, MayHaveASecondName) {
  const TiedNames tied{{"head.weight", "decoder.weight"}};
  State both = file;
  both["head.weight"] = tensor({1, 1}, {4});
  EXPECT_ERROR(executor.load_weights({decoded}, both, {.tied = tied}),
               "different values stand for 'decoder.weight'");
  both.erase("decoder.weight");
  executor.load_weights({decoded}, both, {.tied = tied});
  EXPECT_EQ(output(), 8);
  const State saved = executor.weights({decoded}, {.tied = tied});
  EXPECT_EQ(saved.at("head.weight").item<float>(), 4);
  EXPECT_EQ(executor.load_weights({decoded}, saved, {.tied = tied}).loaded.size(), 2);
  EXPECT_ERROR(executor.weights({encoded}, {.tied = tied}), "which is no variable");
}

TEST_F(Weights, AreWhatPyTorchWouldSave) {
  const nn::BatchNorm norm("norm", 1);
  for (nn::Pass pass : {nn::Pass{.training = false}, nn::Pass{.training = true}}) {
    const Node loss = reduce_sum(norm(dropout(tile(encoded, {2, 1})), pass));
    Executor trained;
    trained.compile({x}, {loss}, pass.updates + Adam().minimize(loss));
    EXPECT_THAT(
        trained.weights({loss}),
        ElementsAre(Key("encoder.weight"), Key("norm.bias"), Key("norm.num_batches_tracked"),
                    Key("norm.running_mean"), Key("norm.running_var"), Key("norm.weight")));
  }
}

}  // namespace
}  // namespace weft
