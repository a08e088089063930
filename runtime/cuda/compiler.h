#pragma once

#include <filesystem>
#include <string>

namespace weft::detail::cuda {

struct Compiled {
  /// Machine code, or for a GPU that is newer than NVRTC, PTX that its driver compiles.
  std::string code;
  std::string log;  ///< Among other things, each kernel's registers and spills.
};

/// Compiles kernels that follow the device library with NVRTC, which needs no GPU. `architecture`
/// is 90 for sm_90.
Compiled compile(std::string_view kernels, int architecture);

/// The same through a cache in `folder`, if that is not empty. A cache that is damaged, or cannot
/// be read or written, only costs time.
std::string cached_code(std::string_view kernels, int architecture,
                        const std::filesystem::path& folder);

/// $WEFT_CUDA_CACHE, or else weft/cuda in the user's cache folder.
std::filesystem::path default_cache_folder();

}  // namespace weft::detail::cuda
