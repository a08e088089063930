#pragma once

#include <filesystem>

namespace samples {

/// Whether writing one path would change the other, through any link and whether or not it exists.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace samples
