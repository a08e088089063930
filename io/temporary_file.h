#pragma once

#include <weft/io/descriptor.h>

#include <memory>

namespace weft::detail {

/// A new file that is locked for as long as this object lives. The system unlocks it when the
/// process dies, which is how others tell that it was abandoned.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::filesystem::path& folder);
  /// Removes the file unless it was renamed.
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  int number() const { return file_->number(); }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<Descriptor> file_;
};

/// Removes what killed processes left among the first `most_entries` of the folder. Never throws.
void remove_abandoned_files(const std::filesystem::path& folder, int64_t most_entries);

}  // namespace weft::detail
