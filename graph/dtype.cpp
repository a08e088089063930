#include <weft/graph/dtype.h>

#include <ostream>

namespace weft {

int64_t size_of(DType dtype) {
  return detail::visit_dtype(dtype, [](auto zero) { return int64_t{sizeof(zero)}; });
}

std::string to_string(DType dtype) {
  switch (dtype) {
    case DType::f16: return "f16";
    case DType::bf16: return "bf16";
    case DType::f32: return "f32";
    case DType::f64: return "f64";
    case DType::i32: return "i32";
    case DType::i64: return "i64";
    case DType::u8: return "u8";
    case DType::boolean: return "boolean";
  }
  return "invalid";
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

}  // namespace weft
