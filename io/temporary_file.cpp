#include <weft/io/temporary_file.h>

#include <dirent.h>

#include <random>

namespace weft::detail {
namespace {

// Not all of weft-*.tmp: release 0.1 does not lock its files, so they may be in use.
constexpr std::string_view kTemporaryPrefix = "weft-save-";
constexpr std::string_view kTemporarySuffix = ".tmp";
constexpr size_t kTemporaryDigits = 16;

bool is_temporary_name(std::string_view name) {
  const size_t digits_end = kTemporaryPrefix.size() + kTemporaryDigits;
  return name.starts_with(kTemporaryPrefix) &&
         name.find_first_not_of("0123456789abcdef", kTemporaryPrefix.size()) == digits_end &&
         name.substr(digits_end) == kTemporarySuffix;
}

// Such a lock also holds against the process's other threads, and unlike flock's, against the other
// hosts of any cluster's file system.
bool try_lock(int file, int16_t type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

}  // namespace

TemporaryFile::TemporaryFile(const std::filesystem::path& folder) {
  constexpr int kMostTries = 100;
  std::random_device random;
  for (int tries = 0; tries < kMostTries; ++tries) {
    path_ = folder /
            fmt::format("{}{:08x}{:08x}{}", kTemporaryPrefix, random(), random(), kTemporarySuffix);
    file_ = std::make_unique<Descriptor>(path_, O_WRONLY | O_CREAT | O_EXCL,
                                         "create a file in its folder");
    // Until it is locked, another save may take it for abandoned. Without locks, none does.
    const bool is_taken = !try_lock(number(), F_WRLCK) && (errno == EAGAIN || errno == EACCES);
    if (!is_taken && access(path_.c_str(), F_OK) == 0) return;
    unlink(path_.c_str());
  }
  fail("cannot create a file in its folder: another process keeps locking or removing it");
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

void remove_abandoned_files(const std::filesystem::path& folder, int64_t most_entries) {
  DIR* entries = opendir(folder.c_str());
  if (entries == nullptr) return;
  for (int64_t seen = 0; seen < most_entries; ++seen) {
    const dirent* entry = readdir(entries);
    if (entry == nullptr) break;
    if (!is_temporary_name(entry->d_name)) continue;
    const int file =
        openat(dirfd(entries), entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) continue;
    if (try_lock(file, F_RDLCK)) unlinkat(dirfd(entries), entry->d_name, 0);
    close(file);
  }
  closedir(entries);
}

}  // namespace weft::detail
