#pragma once

#include <weft/weft.h>

#include <functional>
#include <string>
#include <vector>

namespace bench {

/// One call of a compiled function, as the scripts in peers/ define it under the same name.
struct Workload {
  std::string name;
  std::function<std::vector<weft::Tensor>()> make_feeds;
  /// `inputs` has a placeholder for each feed.
  std::function<weft::Function(weft::Executor&, const std::vector<weft::Node>& inputs)> compile;
  /// Of a model, from its two inputs.
  std::function<weft::Node(const weft::Node&, const weft::Node&)> loss = {};
  /// Of a reduction, from its input.
  std::function<weft::Node(const weft::Node&)> result = {};

  weft::Function compile_for(weft::Executor& executor,
                             const std::vector<weft::Tensor>& feeds) const {
    std::vector<weft::Node> inputs;
    inputs.reserve(feeds.size());
    for (const weft::Tensor& feed : feeds) {
      inputs.push_back(
          weft::placeholder("input" + std::to_string(inputs.size()), feed.shape(), feed.dtype()));
    }
    return compile(executor, inputs);
  }
};

std::vector<Workload> models();
/// Training, inference and decoding with published networks.
std::vector<Workload> real_sizes();
/// GPT-2 and ResNet-18 in bf16, with batches that fill a GPU.
std::vector<Workload> gpu_sizes();
/// Loops, a Jacobian and per-example gradients.
std::vector<Workload> transforms();
/// A Gaussian process.
std::vector<Workload> science();
std::vector<Workload> reductions();
/// A transformer so thin that its first step is nearly all planning.
Workload thin_transformer(int layers);

inline weft::Tensor normal(const weft::Shape& shape, uint64_t seed = 0) {
  return weft::init::normal()(shape, weft::DType::f32, seed);
}

}  // namespace bench
