#pragma once

#include <weft/nn/recurrent.h>

#include <vector>

namespace weft {
namespace nn {

/// As `LstmOutput`, without a memory.
struct GruOutput {
  Node output;
  Node h;
};

/// As `LstmCallOptions`, without a memory.
struct GruCallOptions {
  Node h = {};
  Node lengths = {};
};

/// PyTorch's GRU, as one loop for each layer and direction. The rows of its variables are three
/// blocks, for the reset, update and new gates.
class Gru {
 public:
  Gru(const std::string& name, int64_t input_size, int64_t hidden_size,
      const RecurrentOptions& options = {}, SourceLocation location = SourceLocation::here());

  /// `x` is (time, batch, input_size). The first two lengths may be dynamic.
  GruOutput operator()(const Operand& x, const GruCallOptions& options = {}) const;

  std::vector<RecurrentWeights> weights;  ///< In the order of the rows of `h`.

 private:
  bool bidirectional_;
};

}  // namespace nn

using nn::GruOutput;

}  // namespace weft
