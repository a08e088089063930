#include <weft/io/checkpoint.h>

#include "support/helpers.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// A small model, whose batch depends only on the number of the step.
class Learner {
 public:
  explicit Learner(uint64_t seed) : executor({.threads = 1, .seed = seed}) {
    const Node x = placeholder("x", {8, 3});
    const Node labels = placeholder("labels", {8}, DType::i64);
    const Node hidden = dropout(tanh(nn::Linear("fc1", 3, 4)(x)));
    const Node loss = cross_entropy(nn::Linear("fc2", 4, 2)(hidden), labels);
    step_ = executor.compile({x, labels}, {loss}, Adam({.learning_rate = 0.1}).minimize(loss));
  }

  void take_steps(uint64_t first, uint64_t end) const {
    for (uint64_t number = first; number < end; ++number) {
      step_({random_tensor({8, 3}, number), random_tensor({8}, number, DType::i64, 0, 2)});
    }
  }

  Executor executor;

 private:
  Function step_;
};

// The new process runs the test again up to EXPECT_EXIT, and learns the path from its environment.
TEST(CheckpointDeathTest, ARunThatIsResumedInANewProcessIsBitIdentical) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  constexpr const char* kVariable = "WEFT_TEST_CHECKPOINT";
  std::optional<TemporaryFolder> folder;
  Learner unbroken(1);
  if (std::getenv(kVariable) == nullptr) {
    setenv(kVariable, (folder.emplace() / "run").c_str(), 1);
    unbroken.take_steps(0, 2);
    save_checkpoint(*folder / "run", unbroken.executor.state(), {{"step", "2"}});
    unbroken.take_steps(2, 4);
  }
  const fs::path path = std::getenv(kVariable);
  const auto resume = [&] {
    const Checkpoint checkpoint = load_checkpoint(path);
    Learner resumed(2);
    resumed.executor.restore(checkpoint.state);
    resumed.take_steps(std::stoi(checkpoint.metadata.at("step")), 4);
    save_checkpoint(path, resumed.executor.state());
    std::_Exit(0);
  };
  EXPECT_EXIT(resume(), testing::ExitedWithCode(0), "");
  unsetenv(kVariable);

  const State resumed = load_checkpoint(path).state;
  const State expected = unbroken.executor.state();
  ASSERT_EQ(resumed.size(), expected.size());
  for (const auto& [name, value] : expected) {
    EXPECT_TRUE(has_same_bits(resumed.at(name), value)) << name;
  }
}

// The fixture is never written again: it stands for the checkpoints that users already have.
// It holds w = [1, -2] after one step of Adam, at rate 0.25, down the gradient of sum(w).
TEST(Checkpoint, TheFirstFormatVersionStillResumes) {
  const Checkpoint checkpoint = load_checkpoint(fs::path(WEFT_TESTS_FOLDER) / "io/version1.ckpt");
  EXPECT_EQ(checkpoint.metadata, (Metadata{{"step", "1"}}));
  const Node w = variable("w", Tensor::zeros({2}));
  Executor executor;
  const Function step =
      executor.compile({}, {}, Adam({.learning_rate = 0.25}).minimize(-reduce_sum(w)));
  executor.restore(checkpoint.state);
  EXPECT_TRUE(is_near(executor.get(w), vector_of({0.75, -2.25}), 1e-6));
  // The gradient has turned round, and the saved moments damp the step to 1/19 of the rate.
  step();
  EXPECT_TRUE(is_near(executor.get(w), vector_of({0.75 + 0.25 / 19, -2.25 + 0.25 / 19}), 1e-6));
}

TEST(Checkpoint, IsASafetensorsFileWithAVersion) {
  const TemporaryFolder folder;
  save_checkpoint(folder / "a", {{"w", counting({2})}}, {{"note", "hello"}});
  EXPECT_TRUE(has_same_bits(load_safetensors(folder / "a").at("w"), counting({2})));
  EXPECT_EQ(load_safetensors_metadata(folder / "a"),
            (Metadata{{"note", "hello"}, {"weft.checkpoint_version", "1"}}));
  EXPECT_ERROR(save_checkpoint(folder / "a", {}, {{"weft.step", "1"}}), "'weft.step' is reserved");
  EXPECT_EQ(load_checkpoint(folder / "a").metadata, (Metadata{{"note", "hello"}}));
}

TEST(Checkpoint, OtherVersionsAreRefused) {
  const TemporaryFolder folder;
  const auto load_with = [&](const Metadata& metadata) {
    save_safetensors(folder / "a", {}, metadata);
    load_checkpoint(folder / "a");
  };
  EXPECT_ERROR(load_with({{"weft.checkpoint_version", "2"}}), "version 2 and needs a newer Weft");
  EXPECT_ERROR(load_with({}), "not a checkpoint");
  for (const char* version : {"", "0", "1.5", "one", "99999999999999999999"}) {
    EXPECT_ERROR(load_with({{"weft.checkpoint_version", version}}), "is not a format version");
  }
}

}  // namespace
}  // namespace weft
