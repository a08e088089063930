#include "callers.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "model_parts.h"

namespace bench {
namespace {

double calls_per_second(const weft::Function& function, const weft::Tensor& feed, int callers) {
  constexpr int kCalls = 300;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> threads(callers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::vector<weft::Tensor> results;
      for (int call = 0; call < kCalls; ++call) function.run({feed}, results);
    });
  }
  threads.clear();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return callers * kCalls / taken.count();
}

}  // namespace

void print_callers() {
  const weft::Tensor images = normal({128, 784});
  const weft::Node x = weft::placeholder("x", images.shape());
  const weft::Node y = Dense("net", {784, 256, 128, 10}, rectified)(x);
  const weft::Function function = weft::Executor({.threads = 1}).compile({x}, {y});
  std::array<double, 9> ratios{};
  for (double& ratio : ratios) {
    const double alone = calls_per_second(function, images, 1);
    ratio = calls_per_second(function, images, 2) / alone;
  }
  std::ranges::sort(ratios);
  fmt::print("Two callers of one function do {:.2f} times as much as one ({:.2f} to {:.2f})\n",
             ratios[ratios.size() / 2], ratios.front(), ratios.back());
}

}  // namespace bench
