#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace weft::detail {

/// Writes `pieces`, one after another, to a temporary file, syncs it and renames it to `path`.
/// Whatever happens, `path` has either all its old contents or all the new ones.
/// It also removes the temporary files that killed saves have left in that folder.
void replace_file(const std::filesystem::path& path,
                  const std::vector<std::span<const std::byte>>& pieces);

}  // namespace weft::detail
