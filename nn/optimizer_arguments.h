// What optimizers and their wrappers ask of their arguments.
#pragma once

#include <weft/ops/arguments.h>

#include <vector>

namespace weft::detail {

/// The trainable variables of `loss`, of which there must be some.
std::vector<Node> variables_to_train(const Operand& loss);

/// `gradients`, with half types widened. Throws unless they fit `variables`, which must be distinct
/// float variables.
std::vector<Node> fitted_gradients(const std::vector<Node>& variables,
                                   const std::vector<Node>& gradients);

/// How much a batch counts, as an f64 scalar.
Node scalar_weight(const NodeOrNumber& weight, const std::string& what);

}  // namespace weft::detail
