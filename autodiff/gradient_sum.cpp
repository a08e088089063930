#include <weft/autodiff/gradient_sum.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>

namespace weft::detail {

void GradientSum::add(const Node& part) {
  dtype_ = part.dtype();
  const DType wide = arithmetic_dtype(dtype_);
  sum_ = sum_.has_value() ? cast(sum_, wide) + cast(part, wide) : part;
}

const Node& GradientSum::total() {
  if (sum_.has_value() && sum_.dtype() != dtype_) {
    sum_ = on_behalf_of(sum_.origin(), [&] { return cast(sum_, dtype_); });
  }
  return sum_;
}

}  // namespace weft::detail
