#pragma once

#include <weft/graph/tensor.h>

namespace weft::detail {

struct Buffer {
  enum class Kind : uint8_t { arena, feed, variable, result, constant, iota };

  Kind kind;
  DType dtype;
  int64_t count;
  int64_t index = 0;         ///< Which feed, variable or result it is.
  int64_t arena_offset = 0;  ///< In bytes, once the list is placed.
  Tensor value = {};         ///< Of a constant.
  bool assembled = false;    ///< Several kernels may write it, all before its first reader.
  bool is_copy = false;      ///< It holds a view that had to be materialised.

  int64_t bytes() const { return count * size_of(dtype); }
};

}  // namespace weft::detail
