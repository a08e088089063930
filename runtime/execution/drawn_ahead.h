#pragma once

#include <weft/graph/node.h>
#include <weft/graph/tensor.h>

#include <map>

namespace weft::detail {

/// The seed that the initializer of the variable `name` gets.
uint64_t seed_for(uint64_t seed, const std::string& name);

/// Runs the initializers of these variables side by side, as far as they are Weft's own, and
/// returns their values by name. One that throws is left out, and throws again when it is run in
/// its turn.
std::map<std::string, Tensor> drawn_ahead(std::vector<Node> variables, uint64_t seed, int threads);

}  // namespace weft::detail
