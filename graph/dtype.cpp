#include <weft/graph/dtype.h>

#include <array>
#include <ostream>

namespace weft {

int64_t size_of(DType dtype) {
  return detail::visit_dtype(dtype, [](auto zero) { return int64_t{sizeof(zero)}; });
}

std::string to_string(DType dtype) {
  constexpr std::array kNames{"f16", "bf16", "f32", "f64", "i32", "i64", "u8", "boolean"};
  const auto index = static_cast<size_t>(dtype);
  return index < kNames.size() ? kNames[index] : "invalid";
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

}  // namespace weft
