#pragma once

#include <weft/graph/tensor.h>
#include <weft/io/byte_source.h>

namespace weft::detail {

/// Reads all of an npy file, or of a member of an npz file. Its errors do not name the file.
Tensor read_npy(ByteSource& file);

}  // namespace weft::detail
