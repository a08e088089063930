#include <nlohmann/json.hpp>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::HasSubstr;

TEST(Profile, CountsEachKernelsWorkAndNamesItsLine) {
  const Node x = placeholder("x", {Dim::dynamic(), 20});
  const Node w = given(random_tensor({20, 30}, 1));
  const int line = __LINE__ + 1;
  const Node y = relu(matmul(x, w));
  const Profile profile = Executor().compile({x}, {y}).profile({Tensor::zeros({10, 20})}, 3);
  ASSERT_EQ(profile.kernels.size(), 1);
  const KernelProfile& kernel = profile.kernels[0];
  EXPECT_EQ(kernel.work, "product (10, 30) over 20, 1 op");
  EXPECT_EQ(kernel.flops, 10 * 30 * (2 * 20 + 1));
  EXPECT_EQ(kernel.bytes, 4 * (10 * 20 + 20 * 30 + 10 * 30));
  EXPECT_EQ(kernel.seconds, profile.seconds());
  EXPECT_THAT(profile.table(), HasSubstr("matmul at profile_test.cpp:" + std::to_string(line)));
}

TEST(Profile, EachRunIsAStep) {
  const Node count = given({0});
  Executor executor;
  const Function step = executor.compile({}, {}, {{count, count + 1}});
  step.profile({}, 4);
  EXPECT_EQ(executor.get(count).item<int>(), 5);
  EXPECT_ERROR(step.profile({}, 0), "runs cannot be 0");
}

TEST(Profile, TheTraceLaysKernelsEndToEndAndKeepsNamesAsText) {
  const Profile profile{
      {{"map (2)", "a\"b\\\n", {nullptr, {"dir/m.cpp", 7}, true}, 2e-6, 4000, 8000},
       {"map (3)", "", {}, 1e-6}}};
  const std::string trace = profile.chrome_trace();
  EXPECT_THAT(trace, testing::StartsWith("{\"traceEvents\":[\n{\"name\":\"map (2)\",\"ph\":\"X\""));
  EXPECT_THAT(trace, HasSubstr(R"("source":"gradient of a\"b\\\\x0a at m.cpp:7")"));
  EXPECT_THAT(trace, HasSubstr(R"("GFLOP/s":2.0,"GB/s":4.0)"));
  EXPECT_THAT(trace, HasSubstr(R"("ts":2.000,"dur":1.000)"));
}

TEST(Profile, TheTraceIsJsonWhateverTheBytesOfNamesAndPaths) {
  const Profile profile{{{"map (2)", "größe\"}]\xed\xa0\x80", {nullptr, {"caf\xe9.cpp", 7}}}}};
  const nlohmann::json events = nlohmann::json::parse(profile.chrome_trace()).at("traceEvents");
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0]["args"]["source"], R"(größe"}]\xed\xa0\x80 at caf\xe9.cpp:7)");
}

}  // namespace
}  // namespace weft
