#include <weft/io/safetensors.h>
#include <weft/io/safetensors_file.h>
#include <weft/io/safetensors_shards.h>

namespace weft {

void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata) {
  detail::with_file("save_safetensors", path,
                    [&] { detail::write_safetensors(path, tensors, metadata); });
}

std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path) {
  return detail::with_file("load_safetensors", path, [&] {
    detail::InputFile file(path, detail::FileFormat::safetensors);
    if (detail::is_shard_index(file)) {
      return detail::SafetensorsShards(file, path.parent_path()).read_tensors();
    }
    return detail::read_safetensors_data(file, detail::read_safetensors_header(file).entries);
  });
}

Metadata load_safetensors_metadata(const std::filesystem::path& path) {
  return detail::with_file("load_safetensors_metadata", path, [&] {
    detail::InputFile file(path, detail::FileFormat::safetensors);
    if (detail::is_shard_index(file)) {
      return detail::SafetensorsShards(file, path.parent_path()).read_metadata();
    }
    return detail::read_safetensors_header(file).metadata;
  });
}

}  // namespace weft
