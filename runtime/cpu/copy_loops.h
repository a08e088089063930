#pragma once

#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

/// Copies `a` to `out`, bit for bit, between any strides: it also fills and transposes.
TileLoop copy_loop(int64_t element_bytes);

/// Writes the indices that `a` stands for; its `data` points at the first, as an int64_t.
TileLoop iota_loop(int64_t element_bytes);

}  // namespace weft::detail::cpu
