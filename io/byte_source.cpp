#include <weft/io/byte_source.h>
#include <weft/io/descriptor.h>

namespace weft::detail {

void ByteSource::require(int64_t count, std::string_view what) const {
  if (count > bytes_left_) fail("it is truncated: {} has {} of {} bytes", what, bytes_left_, count);
}

void ByteSource::read(std::span<std::byte> bytes, std::string_view what) {
  require(std::ssize(bytes), what);
  while (!bytes.empty()) {
    const int64_t count = read_some(bytes.first(std::min(bytes.size(), kLargestTransfer)));
    if (count == 0) fail("it was truncated while {} was read", what);
    bytes = bytes.subspan(count);
    bytes_left_ -= count;
  }
}

std::string ByteSource::read_text(int64_t count, std::string_view what) {
  require(count, what);
  std::string text(count, '\0');
  read(std::as_writable_bytes(std::span(text)), what);
  return text;
}

}  // namespace weft::detail
