#include <weft/io/input_file.h>

#include <sys/stat.h>

namespace weft::detail {

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : file_(path, O_RDONLY | O_NONBLOCK, "read it") {
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) fail_with_errno("read it");
  if (S_ISDIR(status.st_mode)) fail("it is a folder");
  if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
  bytes_left_ = status.st_size;
}

void InputFile::require(int64_t count, std::string_view what) const {
  if (count > bytes_left_) fail("it is truncated: {} has {} of {} bytes", what, bytes_left_, count);
}

void InputFile::read(std::span<std::byte> bytes, std::string_view what) {
  require(std::ssize(bytes), what);
  while (!bytes.empty()) {
    const ssize_t count =
        ::read(file_.number(), bytes.data(), std::min(bytes.size(), kLargestTransfer));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("read it");
    if (count == 0) fail("it was truncated while {} was read", what);
    bytes = bytes.subspan(count);
    bytes_left_ -= count;
  }
}

std::string InputFile::read_text(int64_t count, std::string_view what) {
  require(count, what);
  std::string text(count, '\0');
  read(std::as_writable_bytes(std::span(text)), what);
  return text;
}

}  // namespace weft::detail
