#pragma once

#include <weft/graph/tensor.h>

#include <filesystem>

namespace weft {

/// Reads NumPy's format in any version, byte order and axis order. int8, int16 and uint16 elements
/// become i32. uint32 become i64, and so do uint64 if they fit.
Tensor load_npy(const std::filesystem::path& path);

/// NumPy has no bf16. If saving fails, a file that was at `path` is left as it was.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace weft
