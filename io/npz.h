#pragma once

#include <weft/graph/tensor.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace weft {

struct NpzOptions {
  /// For all arrays together. Unset, it is 100 times the file's size, or 256 MiB if that is more.
  std::optional<int64_t> max_unpacked_bytes = {};
};

/// Reads what NumPy's `savez` and `savez_compressed` write, each array as `load_npy` does.
std::map<std::string, Tensor> load_npz(const std::filesystem::path& path,
                                       const NpzOptions& options = {});

}  // namespace weft
