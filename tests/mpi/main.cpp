// usage: mpirun -np N weft_mpi_tests [cuda], where cuda is the stand-in for a GPU
#include "mpi/ranks.h"

#ifdef WEFT_HAS_STAND_IN
#include "cuda/stand_in/stand_in.h"
#endif

namespace weft {
namespace {

Device device = Device::cpu();

#ifdef WEFT_HAS_STAND_IN
TEST(Ranks, AllHearOfADeviceThatFailsAtTheEndOfAStep) {
  stand_in::Lab lab;
  Executor executor({.device = stand_in::device(lab), .communicator = Communicator::mpi()});
  const Node w = variable("w", Tensor::full({1}, 1));
  const Function step = executor.compile({}, {}, {{w, 2 * all_reduce(w)}});
  step();
  int waits = 0;
  lab.on_synchronize = [&] { ++waits; };
  step();
  lab.on_synchronize = [&] {
    if (--waits == 0 && is_last_rank()) throw Error("the device has fallen off the bus");
  };
  EXPECT_ERROR(step(), "on rank " + std::to_string(ranks() - 1) + ": the device has fallen");
}

// It ends the job, so it runs only by name.
TEST(Ranks, DISABLED_ADeviceThatFailsDuringAnExchangeEndsTheJob) {
  stand_in::Lab lab;
  Executor executor({.device = stand_in::device(lab), .communicator = Communicator::mpi()});
  const Function step = executor.compile({}, {all_reduce(given({1}))});
  step();
  lab.on_synchronize = [] {
    if (is_last_rank()) throw detail::cuda::DeviceFailure("an illegal address was read");
  };
  step();
}
#endif

}  // namespace

Executor on_all_ranks(ExecutorOptions options) {
  options.device = device;
  options.communicator = Communicator::mpi();
  return Executor(options);
}

testing::AssertionResult is_as_on_rank_zero(const State& state) {
  Nodes inputs;
  Nodes outputs;
  Tensors values;
  for (const auto& [name, value] : state) {
    outputs.push_back(
        broadcast(inputs.emplace_back(placeholder(name, value.shape(), value.dtype()))));
    values.push_back(value);
  }
  const Tensors first =
      Executor({.communicator = Communicator::mpi()}).compile(inputs, outputs)(values);
  for (size_t index = 0; index < values.size(); ++index) {
    testing::AssertionResult same = has_same_bits(values[index], first[index]);
    if (!same) return same << " in " << name_of(inputs[index]);
  }
  return testing::AssertionSuccess();
}

}  // namespace weft

int main(int argc, char** argv) {
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);

  if (weft::ranks() < 2) return 2;
#ifdef WEFT_HAS_STAND_IN
  const bool on_stand_in = argc > 1;
  stand_in::Lab lab;
  if (on_stand_in) weft::device = stand_in::device(lab);
#endif
  if (RUN_ALL_TESTS() != 0) return 1;
#ifdef WEFT_HAS_STAND_IN
  if (on_stand_in && (lab.nccl_calls == 0 || lab.replays == 0)) return 3;
#endif

  // The last test, since it ends the job: a rank that returns from main leaves nobody waiting.
  if (weft::is_last_rank()) return 0;
  const std::string expected = "rank " + std::to_string(weft::ranks() - 1) + " has ended";
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::string error =
        weft::error_of([] { weft::on_all_ranks().evaluate(all_reduce(weft::process_rank())); });
    if (error.find(expected) == std::string::npos) return 4;
  }
  return 0;
}
