#include "common/same_file.h"

namespace samples {
namespace {

namespace fs = std::filesystem;

// Writing through a link creates its target, which std::filesystem::canonical cannot find.
fs::path link_target(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  if (fs::equivalent(one, other, ignored)) return true;
  const fs::path first = link_target(fs::absolute(one));
  const fs::path second = link_target(fs::absolute(other));
  return first.filename() == second.filename() &&
         fs::equivalent(first.parent_path(), second.parent_path(), ignored);
}

}  // namespace samples
