#pragma once

#include <weft/nn/pass.h>
#include <weft/ops/random.h>

namespace weft::nn {

/// `dropout` in training, from the random stream of this name; nothing in inference.
struct Dropout {
  explicit Dropout(std::string stream, double probability = 0.5)
      : name(std::move(stream)), p(probability) {}

  Node operator()(const Operand& x, const Pass& pass) const {
    return dropout(x, p, {pass.training, name});
  }

  std::string name;
  double p;
};

}  // namespace weft::nn
