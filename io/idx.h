#pragma once

#include <weft/graph/tensor.h>

#include <filesystem>

namespace weft {

/// Reads MNIST's IDX format, plain or gzipped. Signed 8-bit and 16-bit elements become i32.
Tensor load_idx(const std::filesystem::path& path);

}  // namespace weft
