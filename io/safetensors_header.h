// The JSON at the start of a safetensors file.
#pragma once

#include <weft/io/safetensors.h>

#include <string_view>

namespace weft::detail {

/// The format's own limit.
constexpr int64_t kMaxSafetensorsHeaderBytes = 100'000'000;

struct SafetensorsEntry {
  std::string name;
  std::string dtype;
  Extents shape;
  Extents offsets;  ///< Where its bytes begin and end, counted from the end of the header.
};

struct SafetensorsHeader {
  std::vector<SafetensorsEntry> entries;
  Metadata metadata;
};

/// Checks the structure, but not whether dtypes, shapes and offsets agree.
SafetensorsHeader parse_safetensors_header(std::string_view text);
std::string print_safetensors_header(const SafetensorsHeader& header);

}  // namespace weft::detail
