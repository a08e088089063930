#pragma once

#include <weft/graph/dtype.h>

#include <cstddef>

namespace weft::detail::cpu {

/// Writes elements `[first, first + count)` of a draw to `out`; `first` is a multiple of 4.
///
/// Block b of a draw is Philox4x32-10 of the 128 bits (b, counter) under `key`, low words first. An
/// f32 takes the top 24 bits of one word, and an f64 the top 53 of two.
void fill_uniform(DType dtype, uint64_t key, uint64_t counter, int64_t first, int64_t count,
                  std::byte* out);

}  // namespace weft::detail::cpu
