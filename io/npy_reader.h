#pragma once

#include <weft/graph/tensor.h>
#include <weft/io/input.h>

namespace weft::detail {

/// Reads all of an npy file, or of a member of an npz file. Its errors do not name the file.
Tensor read_npy(Input& file);

}  // namespace weft::detail
