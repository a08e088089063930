#pragma once

#include <weft/io/descriptor.h>
#include <weft/io/file_format.h>
#include <weft/io/input.h>

namespace weft::detail {

/// A regular file.
class InputFile final : public Input {
 public:
  /// Refuses a file that is plainly of another format, and says what reads that.
  InputFile(const std::filesystem::path& path, FileFormat format);

  /// Its first few hundred bytes, however much has been read.
  std::string_view start() const { return start_; }

 private:
  int64_t read_some(std::span<std::byte> bytes) override;

  Descriptor file_;
  std::string start_;
};

}  // namespace weft::detail
