#include <weft/io/descriptor.h>
#include <weft/io/replace_file.h>
#include <weft/io/temporary_file.h>

#include <sys/stat.h>

#include <cstdio>
#include <optional>

namespace weft::detail {
namespace {

namespace fs = std::filesystem;

// Renaming would replace a link itself, and leave the file that it names as it was.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / target;
  }
  fail("cannot write it: its symbolic links form a loop");
}

// Renaming would also replace a device or a read-only file, so those are refused here.
std::optional<mode_t> permissions_to_keep(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (S_ISDIR(status.st_mode)) fail("it is a folder");
  if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
  if (access(path.c_str(), W_OK) != 0) fail_with_errno("write it");
  return status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
}

void write_all(const TemporaryFile& file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        write(file.number(), bytes.data(), std::min(bytes.size(), kLargestTransfer));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("write it");
    bytes = bytes.subspan(count);
  }
}

// In proportion to the save, or filling a folder with small files would take quadratic time.
int64_t entries_to_search(const std::vector<std::span<const std::byte>>& pieces) {
  constexpr int64_t kLeastEntries = 1000;
  constexpr int64_t kBytesPerEntry = 1000;
  int64_t bytes = 0;
  for (const std::span<const std::byte> piece : pieces) bytes += std::ssize(piece);
  return kLeastEntries + bytes / kBytesPerEntry;
}

}  // namespace

void replace_file(const fs::path& path, const std::vector<std::span<const std::byte>>& pieces) {
  if (path.empty()) fail("the path is empty");
  const fs::path target = follow_links(path);
  const std::optional<mode_t> permissions = permissions_to_keep(target);
  const fs::path folder_path = target.has_parent_path() ? target.parent_path() : ".";
  const Descriptor folder(folder_path, O_RDONLY | O_DIRECTORY, "open its folder");

  remove_abandoned_files(folder_path, entries_to_search(pieces));
  const TemporaryFile file(folder_path);
  // Some file systems have no permissions, and that is no reason not to save.
  if (permissions) fchmod(file.number(), *permissions);
  for (const std::span<const std::byte> piece : pieces) write_all(file, piece);
  if (fsync(file.number()) != 0) fail_with_errno("write it");
  if (std::rename(file.path().c_str(), target.c_str()) != 0) fail_with_errno("replace it");
  // EINVAL says that this file system cannot sync folders.
  if (fsync(folder.number()) != 0 && errno != EINVAL) fail_with_errno("sync its folder");
}

}  // namespace weft::detail
