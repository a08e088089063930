#pragma once

#include <weft/nn/recurrent.h>

#include <vector>

namespace weft {
namespace nn {

struct LstmCellOptions {
  bool bias = true;
  DType dtype = DType::f32;
  bool trainable = true;
  /// By default both are uniform within 1 / sqrt(hidden_size), as in PyTorch.
  Initializer weight_init = {};
  Initializer bias_init = {};
};

/// Each has the shape of the cell's input, but with `hidden_size` as its last length.
struct LstmState {
  Node h = {};  ///< The output.
  Node c = {};  ///< The memory.
};

/// One step of an LSTM, as PyTorch's LSTMCell. The rows of its variables are four blocks, for the
/// input, forget, cell and output gates.
struct LstmCell {
  LstmCell(const std::string& name, int64_t input_size, int64_t hidden_size,
           const LstmCellOptions& options = {}, SourceLocation location = SourceLocation::here());

  /// The next state, over the last axis of `x`. Empty nodes in `state` stand for zeros.
  LstmState operator()(const Operand& x, const LstmState& state = {}) const;

  Node weight_ih;  ///< `<name>.weight_ih`, of shape (4 * hidden_size, input_size).
  Node weight_hh;  ///< `<name>.weight_hh`, of shape (4 * hidden_size, hidden_size).
  Node bias_ih;    ///< `<name>.bias_ih`, or empty.
  Node bias_hh;    ///< `<name>.bias_hh`, or empty.
};

struct LstmOutput {
  /// (time, batch, directions * hidden_size): the last layer's `h` at each step.
  Node output;
  /// Each (layers * directions, batch, hidden_size): the last state of each layer and direction.
  Node h;
  Node c;
};

struct LstmCallOptions {
  /// The initial state, in the shapes of the last one. Empty nodes stand for zeros.
  Node h = {};
  Node c = {};
  /// Integers (batch), from 0 to time. Beyond its length, a sequence's input is ignored and its
  /// output is 0, as with PyTorch's packed sequences.
  Node lengths = {};
};

/// PyTorch's LSTM, as one loop for each layer and direction. Its gates are those of `LstmCell`.
class Lstm {
 public:
  Lstm(const std::string& name, int64_t input_size, int64_t hidden_size,
       const RecurrentOptions& options = {}, SourceLocation location = SourceLocation::here());

  /// `x` is (time, batch, input_size). The first two lengths may be dynamic.
  LstmOutput operator()(const Operand& x, const LstmCallOptions& options = {}) const;

  std::vector<RecurrentWeights> weights;  ///< In the order of the rows of `h`.

 private:
  bool bidirectional_;
};

}  // namespace nn

using nn::LstmOutput;

}  // namespace weft
