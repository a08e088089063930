#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace weft::detail {

/// A known number of bytes, read from start to end.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  int64_t bytes_left() const { return bytes_left_; }

  /// Throws unless `count` bytes are left. `what` names them, as in "the header".
  void require(int64_t count, std::string_view what) const;
  void read(std::span<std::byte> bytes, std::string_view what);
  /// Allocates only if that much is left.
  std::string read_text(int64_t count, std::string_view what);

 protected:
  /// Returns how many bytes it has read, which is 0 only at the end.
  virtual int64_t read_some(std::span<std::byte> bytes) = 0;

  int64_t bytes_left_ = 0;
};

}  // namespace weft::detail
