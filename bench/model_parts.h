// What the models of several files are made of.
#pragma once

#include "workload.h"

namespace bench {

using Loss = std::function<weft::Node(const weft::Node&, const weft::Node&)>;
using Activation = std::function<weft::Node(const weft::Node&)>;

weft::Tensor labels(const weft::Shape& shape, int classes, uint64_t seed = 1);
weft::Initializer by_fan_in(int64_t fan_in);
weft::nn::Linear linear(const std::string& name, int64_t in, int64_t out);

/// Linear layers of these widths, with an activation between each two.
struct Dense {
  Dense(const std::string& name, const std::vector<int64_t>& widths, Activation between);
  weft::Node operator()(weft::Node x) const;

  std::vector<weft::nn::Linear> layers;
  Activation activation;
};

inline weft::Node rectified(const weft::Node& x) { return relu(x); }
inline weft::Node squashed(const weft::Node& x) { return tanh(x); }

/// A step of Adam on a loss of two feeds.
Workload training(const std::string& name, const Loss& loss_of, const weft::Tensor& first,
                  const weft::Tensor& second);

}  // namespace bench
