#pragma once

#include <cstdint>
#include <span>

namespace weft::detail {

// Both fill `values` and advance `state`, which starts as the seed. They give the same numbers with
// every standard library, whose distributions differ.

/// In [0, 1).
void draw_uniform(uint64_t& state, std::span<double> values);
void draw_normal(uint64_t& state, std::span<double> values);

}  // namespace weft::detail
