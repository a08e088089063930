#pragma once

#include <weft/io/byte_source.h>
#include <weft/io/descriptor.h>
#include <weft/io/file_format.h>

namespace weft::detail {

/// A regular file.
class InputFile final : public ByteSource {
 public:
  /// Refuses a file that is plainly of another format, and says what reads that.
  InputFile(const std::filesystem::path& path, FileFormat format);

  /// Its first few hundred bytes, however much has been read.
  std::string_view start() const { return start_; }

  int descriptor() const { return file_.number(); }
  /// Reads from any place, and leaves the position for `read` where it is.
  void read_at(int64_t offset, std::span<std::byte> bytes) const;

 private:
  int64_t read_some(std::span<std::byte> bytes) override;

  Descriptor file_;
  std::string start_;
};

}  // namespace weft::detail
