#include <weft/io/byte_order.h>
#include <weft/io/compression.h>
#include <weft/io/idx.h>
#include <weft/io/input_file.h>
#include <weft/io/stored_type.h>

#include <zlib.h>

#include <array>

namespace weft {

using detail::fail;
using detail::kBestCompression;
using detail::kMaxExpansion;

namespace {

constexpr int64_t kHarmlessBytes = 16 << 20;

class GzipReader {
 public:
  explicit GzipReader(const std::filesystem::path& path)
      : file_bytes_(detail::InputFile(path, detail::FileFormat::idx).bytes_left()),
        file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) detail::fail_with_errno("open it");
  }

  void require_room(const Shape& shape, int64_t bytes) const {
    if (bytes > file_bytes_ * (gzdirect(file_.get()) != 0 ? 1 : kBestCompression)) {
      fail("it is truncated: the shape {} needs {} bytes, more than it can hold", shape, bytes);
    }
    if (bytes > std::max(kHarmlessBytes, file_bytes_ * kMaxExpansion)) {
      fail(
          "its {} bytes would unpack to {}, above the limit of {} times as many; if that is "
          "meant, gunzip it first",
          file_bytes_, bytes, kMaxExpansion);
    }
  }

  size_t read_some(std::span<std::byte> bytes) {
    const size_t count = gzfread(bytes.data(), 1, bytes.size(), file_.get());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) detail::fail_with_errno("read it");
    if (status == Z_BUF_ERROR) fail("the gzip data is truncated");
    if (status != Z_OK) fail("the gzip data is damaged");
    return count;
  }

  void read(std::span<std::byte> bytes, const char* what) {
    const size_t count = read_some(bytes);
    if (count < bytes.size())
      fail("it is truncated: {} has {} of {} bytes", what, count, bytes.size());
  }

 private:
  int64_t file_bytes_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

detail::StoredType element_type(std::byte code) {
  switch (std::to_integer<int>(code)) {
    case 0x08: return detail::stored_as<uint8_t>();
    case 0x09: return detail::stored_as<int8_t, int32_t>();
    case 0x0B: return detail::stored_as<int16_t, int32_t>();
    case 0x0C: return detail::stored_as<int32_t>();
    case 0x0D: return detail::stored_as<float>();
    case 0x0E: return detail::stored_as<double>();
    default: fail("it is not an IDX file: {:#04x} is no element type", std::to_integer<int>(code));
  }
}

Tensor read_idx(GzipReader& reader) {
  std::array<std::byte, 4> magic{};
  reader.read(magic, "the header");
  if (magic[0] != std::byte{0} || magic[1] != std::byte{0}) {
    fail("it is not an IDX file, which starts with two zero bytes");
  }
  const auto [dtype, stored_bytes, decode] = element_type(magic[2]);
  std::vector<uint32_t> sizes(std::to_integer<size_t>(magic[3]));
  reader.read(std::as_writable_bytes(std::span(sizes)), "the header");
  detail::swap_bytes(std::as_writable_bytes(std::span(sizes)), sizeof(uint32_t));
  const Shape shape(Extents(sizes.begin(), sizes.end()));
  const int64_t bytes = shape.element_count().value() * stored_bytes;
  reader.require_room(shape, bytes);

  Tensor tensor = Tensor::empty(shape, dtype);
  reader.read(tensor.bytes().first(bytes), "the data");
  if (reader.read_some(magic) > 0) fail("it holds more data than its shape, {}", shape);
  detail::swap_bytes(tensor.bytes().first(bytes), stored_bytes);
  decode(tensor);
  return tensor;
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
  return detail::with_file("load_idx", path, [&] {
    GzipReader reader(path);
    return read_idx(reader);
  });
}

}  // namespace weft
