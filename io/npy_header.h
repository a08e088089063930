// The Python dictionary that describes the array in an npy file.
#pragma once

#include <weft/graph/shape.h>

#include <string_view>

namespace weft::detail {

constexpr std::string_view kNpySignature = "\x93NUMPY";

struct NpyHeader {
  std::string descr;  ///< Byte order, kind and width, such as "<f4".
  bool fortran_order = false;
  Extents shape;
};

NpyHeader parse_npy_header(std::string_view text);
std::string print_npy_header(const NpyHeader& header);

}  // namespace weft::detail
