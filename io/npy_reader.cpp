#include <weft/io/byte_order.h>
#include <weft/io/file_errors.h>
#include <weft/io/npy_header.h>
#include <weft/io/npy_reader.h>
#include <weft/io/stored_type.h>

namespace weft::detail {
namespace {

constexpr uint32_t kMaxHeaderBytes = 1 << 20;

NpyHeader read_header(ByteSource& file) {
  const std::string start = file.read_text(kNpySignature.size() + 2, "the header");
  if (!start.starts_with(kNpySignature))
    fail("it is not an npy file, which starts with '\\x93NUMPY'");
  const int major = static_cast<unsigned char>(start[kNpySignature.size()]);
  const int minor = static_cast<unsigned char>(start[kNpySignature.size() + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("it has format version {}.{}, and Weft reads 1.0, 2.0 and 3.0", major, minor);
  }
  uint32_t length = 0;
  file.read(std::as_writable_bytes(std::span(&length, 1)).first(major == 1 ? 2 : 4), "the header");
  if (length > kMaxHeaderBytes) {
    fail("its header has {} bytes, above the limit of {}", length, kMaxHeaderBytes);
  }
  return parse_npy_header(file.read_text(length, "the header"));
}

const StoredType& npy_type_of(std::string_view descr) {
  const std::string_view name = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const StoredType* type = find_type(&NamedType::npy, name);
  if (type != nullptr) return *type;
  fail("Weft has no dtype for {}: it reads booleans, integers and real floats of up to 64 bits",
       excerpt(descr));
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
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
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

}  // namespace

Tensor read_npy(ByteSource& file) {
  const NpyHeader header = read_header(file);
  const StoredType& type = npy_type_of(header.descr);
  const Shape shape(header.shape);
  const int64_t bytes = shape.element_count().value() * type.bytes;
  file.require(bytes, "the data");
  if (file.bytes_left() > bytes) fail("it holds more data than its shape, {}", shape);

  Tensor tensor = Tensor::empty(shape, type.dtype);
  file.read(tensor.bytes().first(bytes), "the data");
  if (header.descr.starts_with('>')) swap_bytes(tensor.bytes().first(bytes), type.bytes);
  type.decode(tensor);
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

}  // namespace weft::detail
