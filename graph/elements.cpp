#include <weft/graph/elements.h>
#include <weft/graph/format.h>
#include <weft/graph/shape_rules.h>

#include <cmath>

namespace weft::detail {

Extents unravel(int64_t position, const Extents& dims) {
  Extents index(dims.size());
  for (auto axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    index[axis] = position % dims[axis];
    position /= dims[axis];
  }
  return index;
}

std::string index_text(const Extents& index) { return fmt::format("[{}]", fmt::join(index, ", ")); }

std::string element_text(const Tensor& tensor, int64_t position) {
  return visit_dtype(tensor.dtype(), [&]<class T>(T) -> std::string {
    const T value = tensor.data<T>()[position];
    if (std::isnan(convert<double>(value))) return "NaN";
    return fmt::format("{}", convert<std::conditional_t<Half<T>, float, T>>(value));
  });
}

Tensor copy_of_row(const Tensor& rows, int64_t index) {
  Tensor row = Tensor::empty(with_axes_replaced(rows.shape(), 0, 1, {}), rows.dtype());
  const std::span<std::byte> bytes = row.bytes();
  std::ranges::copy(rows.bytes().subspan(index * bytes.size(), bytes.size()), bytes.begin());
  return row;
}

}  // namespace weft::detail
