// What safetensors files and checkpoints share. Its errors do not name the file.
#pragma once

#include <weft/io/input_file.h>
#include <weft/io/safetensors_header.h>

namespace weft::detail {

SafetensorsHeader read_safetensors_header(InputFile& file);

/// Reads what follows the header, having checked all the entries against the file's size.
std::map<std::string, Tensor> read_safetensors_data(InputFile& file,
                                                    std::vector<SafetensorsEntry> entries);

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, const Metadata& metadata);

}  // namespace weft::detail
