#include <weft/io/input_file.h>

#include <sys/stat.h>

namespace weft::detail {

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path, FileFormat format)
    : file_(path, O_RDONLY | O_NONBLOCK, "read it"), start_(kFormatSignatureBytes, '\0') {
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) fail_with_errno("read it");
  if (S_ISDIR(status.st_mode)) fail("it is a folder");
  if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
  bytes_left_ = status.st_size;
  const ssize_t count = pread(file_.number(), start_.data(), start_.size(), 0);
  if (count < 0) fail_with_errno("read it");
  start_.resize(count);
  require_no_other_format(format, start_, path);
}

void InputFile::read_at(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(file_.number(), bytes.data(), std::min(bytes.size(), kLargestTransfer), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("read it");
    if (count == 0) fail("it was truncated while it was read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

int64_t InputFile::read_some(std::span<std::byte> bytes) {
  while (true) {
    const ssize_t count = ::read(file_.number(), bytes.data(), bytes.size());
    if (count >= 0) return count;
    if (errno != EINTR) fail_with_errno("read it");
  }
}

}  // namespace weft::detail
