#pragma once

#include <weft/graph/tensor.h>

#include <filesystem>
#include <map>
#include <string>

namespace weft {

/// Text that is kept beside the tensors, in UTF-8.
using Metadata = std::map<std::string, std::string>;

/// If saving fails, a file that was at `path` is left as it was.
void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata = {});

/// I8, I16 and U16 elements become i32. U32 become i64, and so do U64 if they fit.
/// `path` may also be the index of a sharded model, such as model.safetensors.index.json.
std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path);

/// Reads only the header. For an index, it joins the metadata of the shards.
Metadata load_safetensors_metadata(const std::filesystem::path& path);

}  // namespace weft
