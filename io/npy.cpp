#include <weft/graph/memory.h>
#include <weft/io/input_file.h>
#include <weft/io/npy.h>
#include <weft/io/npy_header.h>
#include <weft/io/npy_reader.h>
#include <weft/io/replace_file.h>
#include <weft/io/stored_type.h>

namespace weft {

using detail::fail;
using detail::kNpySignature;

namespace {

// Version 1.0 has room for every shape that Weft allows.
std::string header_for(const Tensor& tensor) {
  const std::string_view type = detail::names_of(tensor.dtype()).npy;
  if (type.empty()) fail("NumPy has no {}; astype(DType::f32) loses nothing", tensor.dtype());
  const std::string descr = fmt::format("{}{}", size_of(tensor.dtype()) == 1 ? '|' : '<', type);
  const std::string text = detail::print_npy_header({descr, false, tensor.shape().extents()});
  // Spaces and a newline end it, so that the data is aligned.
  const int64_t prefix = std::ssize(kNpySignature) + 4;
  const int64_t length = detail::round_up(prefix + std::ssize(text) + 1, 64) - prefix;
  const std::string version_and_length{1, 0, static_cast<char>(length),
                                       static_cast<char>(length >> 8)};
  return fmt::format("{}{}{:<{}}\n", kNpySignature, version_and_length, text, length - 1);
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  return detail::with_file("load_npy", path, [&] {
    detail::InputFile file(path, detail::FileFormat::npy);
    return detail::read_npy(file);
  });
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  detail::with_file("save_npy", path, [&] {
    const std::string header = header_for(tensor);
    detail::replace_file(path, {std::as_bytes(std::span(header)), tensor.bytes()});
  });
}

}  // namespace weft
