// What optimizers and gradient accumulation ask of their arguments.
#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft::detail {

/// The trainable variables of `loss`, of which there must be some.
std::vector<Node> variables_to_train(const Operand& loss);

/// `gradients`, with half types widened. Throws unless they fit `variables`, which must be distinct
/// float variables.
std::vector<Node> fitted_gradients(const std::vector<Node>& variables,
                                   const std::vector<Node>& gradients);

}  // namespace weft::detail
