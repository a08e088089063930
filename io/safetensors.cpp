#include <weft/io/safetensors.h>
#include <weft/io/safetensors_file.h>

namespace weft {

void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata) {
  detail::with_file("save_safetensors", path,
                    [&] { detail::write_safetensors(path, tensors, metadata); });
}

std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path) {
  return detail::with_file("load_safetensors", path, [&] {
    detail::InputFile file(path);
    return detail::read_safetensors_data(file, detail::read_safetensors_header(file).entries);
  });
}

Metadata load_safetensors_metadata(const std::filesystem::path& path) {
  return detail::with_file("load_safetensors_metadata", path, [&] {
    detail::InputFile file(path);
    return detail::read_safetensors_header(file).metadata;
  });
}

}  // namespace weft
