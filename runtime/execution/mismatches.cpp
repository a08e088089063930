#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/runtime/execution/mismatches.h>

namespace weft::detail {

void Mismatches::compare(const Node& variable, const Shape& shape, DType dtype) {
  if (dtype == variable.dtype() && shape == variable.shape()) return;
  misshapen_.push_back(fmt::format("'{}' is {} {} but was given {} {}", name_of(variable),
                                   variable.dtype(), variable.shape(), dtype, shape));
}

void Mismatches::throw_if_any(std::string_view context) const {
  std::vector<std::string> parts = misshapen_;
  if (!missing_.empty()) {
    parts.push_back(fmt::format("missing '{}' (see allow_missing)", fmt::join(missing_, "', '")));
  }
  if (!extra_.empty()) {
    parts.push_back(fmt::format("extra '{}' (see allow_extra)", fmt::join(extra_, "', '")));
  }
  if (!parts.empty()) fail("{}: {}", context, fmt::join(parts, "; "));
}

void require_fit(const Node& variable, const Tensor& value, std::string_view context) {
  Mismatches mismatches;
  mismatches.compare(variable, value.shape(), value.dtype());
  mismatches.throw_if_any(context);
}

}  // namespace weft::detail
