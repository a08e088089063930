#pragma once

#include <weft/io/safetensors.h>

namespace weft {

struct Checkpoint {
  std::map<std::string, Tensor> state;  ///< For `Executor::restore`.
  Metadata metadata;
};

/// Saves `Executor::state()` as a safetensors file with a format version. If saving fails, a file
/// that was at `path` is left as it was. Metadata keys that start with "weft." are reserved.
void save_checkpoint(const std::filesystem::path& path, const std::map<std::string, Tensor>& state,
                     const Metadata& metadata = {});

/// Opens the checkpoints of this and every earlier release.
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace weft
