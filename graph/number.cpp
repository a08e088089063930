#include <weft/graph/format.h>
#include <weft/graph/number.h>

namespace weft {

DType Number::default_dtype() const {
  if (std::holds_alternative<double>(value_)) return DType::f32;
  return std::holds_alternative<bool>(value_) ? DType::boolean : DType::i64;
}

void Number::require_fits(DType dtype) const {
  if (is_float(dtype)) return;
  const auto stored = detail::visit_dtype(
      dtype, [this](auto zero) { return detail::convert<int64_t>(as<decltype(zero)>()); });
  const auto* real = std::get_if<double>(&value_);
  const bool fits = real != nullptr ? *real == static_cast<double>(stored) && *real < 0x1p63
                                    : stored == as<int64_t>();
  if (!fits) {
    detail::fail("the number {} does not fit {}; cast to a dtype that holds it",
                 std::visit([](auto value) { return fmt::to_string(value); }, value_), dtype);
  }
}

}  // namespace weft
