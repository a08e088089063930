#pragma once

#include <weft/io/input_file.h>
#include <weft/onnx/format/model.h>

#include <set>

namespace weft::detail::onnx {

/// An open ONNX file. It is mapped, so that finding its graph touches none of its weights.
class ModelFile {
 public:
  explicit ModelFile(const std::filesystem::path& path);
  ~ModelFile();
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;

  std::string_view bytes() const { return bytes_; }

  /// Gives each tensor of `model`, which was parsed from `bytes`, its value. It checks all of them
  /// before it reads the first.
  void read_tensors(Model& model);

  /// The other files that `model` names, as it spells them.
  static std::set<std::string> external_files(Model& model);

 private:
  struct Layout;

  static Layout layout_of(const StoredTensor& tensor);
  void check(const Layout& layout) const;
  Tensor read(const Layout& layout, std::string_view message) const;
  std::filesystem::path external_path(const std::string& location) const;

  std::filesystem::path path_;
  InputFile file_;
  std::string_view bytes_;
};

}  // namespace weft::detail::onnx
