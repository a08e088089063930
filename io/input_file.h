#pragma once

#include <weft/io/descriptor.h>

#include <span>
#include <string>

namespace weft::detail {

/// A regular file, read from start to end.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  int64_t bytes_left() const { return bytes_left_; }

  /// Throws unless `count` bytes are left. `what` names them, as in "the header".
  void require(int64_t count, std::string_view what) const;
  void read(std::span<std::byte> bytes, std::string_view what);
  /// Allocates only if the file holds that much.
  std::string read_text(int64_t count, std::string_view what);

 private:
  Descriptor file_;
  int64_t bytes_left_ = 0;
};

}  // namespace weft::detail
