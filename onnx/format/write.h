#pragma once

#include <weft/onnx/format/model.h>

#include <filesystem>

namespace weft::detail::onnx {

/// Replaces the model at `path`. If the main graph's initializers have more than `external_above`
/// bytes, they go to a second file beside it.
void write_model(const std::filesystem::path& path, const Model& model, int64_t external_above);

}  // namespace weft::detail::onnx
