#include <weft/graph/memory.h>
#include <weft/io/byte_order.h>
#include <weft/io/input_file.h>
#include <weft/io/npy.h>
#include <weft/io/npy_header.h>
#include <weft/io/replace_file.h>
#include <weft/io/stored_type.h>

namespace weft {

using detail::fail;

namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kMaxHeaderBytes = 1 << 20;

detail::NpyHeader read_header(detail::InputFile& file) {
  const std::string start = file.read_text(kMagic.size() + 2, "the header");
  if (start.starts_with("PK")) fail("it is a zip archive such as an npz file: unzip it first");
  if (!start.starts_with(kMagic)) fail("it is not an npy file, which starts with '\\x93NUMPY'");
  const int major = static_cast<unsigned char>(start[kMagic.size()]);
  const int minor = static_cast<unsigned char>(start[kMagic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("it has format version {}.{}, and Weft reads 1.0, 2.0 and 3.0", major, minor);
  }
  uint32_t length = 0;
  file.read(std::as_writable_bytes(std::span(&length, 1)).first(major == 1 ? 2 : 4), "the header");
  if (length > kMaxHeaderBytes) {
    fail("its header has {} bytes, above the limit of {}", length, kMaxHeaderBytes);
  }
  return detail::parse_npy_header(file.read_text(length, "the header"));
}

const detail::StoredType& type_of(std::string_view descr) {
  const std::string_view name = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const detail::StoredType* type = detail::find_type(&detail::NamedType::npy, name);
  if (type != nullptr) return *type;
  fail("Weft has no dtype for {}: it reads booleans, integers and real floats of up to 64 bits",
       detail::excerpt(descr));
}

// In `stored` the first index changes fastest.
Tensor from_fortran_order(const Tensor& stored) {
  const Extents sizes = stored.shape().extents();
  Extents strides(sizes.size(), size_of(stored.dtype()));
  for (size_t axis = 1; axis < sizes.size(); ++axis) {
    strides[axis] = strides[axis - 1] * sizes[axis - 1];
  }
  Tensor tensor = Tensor::empty(stored.shape(), stored.dtype());
  const std::byte* source = stored.bytes().data();
  Extents index(sizes.size());
  int64_t offset = 0;
  detail::visit_dtype(tensor.dtype(), [&]<class T>(T) {
    for (T& element : tensor.data<T>()) {
      std::copy_n(source + offset, sizeof(T), reinterpret_cast<std::byte*>(&element));
      for (size_t axis = sizes.size(); axis-- > 0;) {
        offset += strides[axis];
        if (++index[axis] < sizes[axis]) break;
        offset -= std::exchange(index[axis], 0) * strides[axis];
      }
    }
  });
  return tensor;
}

Tensor read_npy(detail::InputFile& file) {
  const detail::NpyHeader header = read_header(file);
  const detail::StoredType& type = type_of(header.descr);
  const Shape shape(header.shape);
  const int64_t bytes = shape.element_count().value() * type.bytes;
  file.require(bytes, "the data");
  if (file.bytes_left() > bytes) fail("it holds more data than its shape, {}", shape);

  Tensor tensor = Tensor::empty(shape, type.dtype);
  file.read(tensor.bytes().first(bytes), "the data");
  if (header.descr.starts_with('>')) detail::swap_bytes(tensor.bytes().first(bytes), type.bytes);
  type.decode(tensor);
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

// Version 1.0 has room for every shape that Weft allows.
std::string header_for(const Tensor& tensor) {
  const std::string_view type = detail::names_of(tensor.dtype()).npy;
  if (type.empty()) fail("NumPy has no {}; astype(DType::f32) loses nothing", tensor.dtype());
  const std::string descr = fmt::format("{}{}", size_of(tensor.dtype()) == 1 ? '|' : '<', type);
  const std::string text = detail::print_npy_header({descr, false, tensor.shape().extents()});
  // Spaces and a newline end it, so that the data is aligned.
  const int64_t prefix = std::ssize(kMagic) + 4;
  const int64_t length = detail::round_up(prefix + std::ssize(text) + 1, 64) - prefix;
  const std::string version_and_length{1, 0, static_cast<char>(length),
                                       static_cast<char>(length >> 8)};
  return fmt::format("{}{}{:<{}}\n", kMagic, version_and_length, text, length - 1);
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  return detail::with_file("load_npy", path, [&] {
    detail::InputFile file(path);
    return read_npy(file);
  });
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  detail::with_file("save_npy", path, [&] {
    const std::string header = header_for(tensor);
    detail::replace_file(path, {std::as_bytes(std::span(header)), tensor.bytes()});
  });
}

}  // namespace weft
