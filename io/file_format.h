// Names a file that was handed to the wrong reader.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace weft::detail {

/// `raw` is for bytes that another file describes, and that may look like any format.
enum class FileFormat : uint8_t { safetensors, npy, npz, idx, csv, onnx, raw };

/// Room for a zip archive's first name, which torch.save derives from the file's own.
constexpr size_t kFormatSignatureBytes = 512;

/// Throws if `start`, the first bytes of the file at `path`, show that it is not `expected`.
void require_no_other_format(FileFormat expected, std::string_view start,
                             const std::filesystem::path& path);

}  // namespace weft::detail
