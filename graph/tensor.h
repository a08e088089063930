#pragma once

#include <weft/graph/dtype.h>
#include <weft/graph/number.h>
#include <weft/graph/shape.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

namespace weft {

class Tensor;

namespace detail {

/// A tensor over memory that changes from step to step, and the way to move it without allocating.
Tensor make_window(const Shape& shape, DType dtype);
void move_window(const Tensor& window, std::byte* data);
/// If copies of `window` are left, they get memory of their own, and it becomes a new window.
void take_back_window(Tensor& window);

}  // namespace detail

/// A row-major array on the host. Copies share storage; `clone` makes new storage.
class Tensor {
 public:
  /// Holds nothing, and throws when used.
  Tensor() = default;

  template <class T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    require_count(shape, values.size());
    Tensor tensor = empty(shape, dtype_of<T>);
    std::copy(values.begin(), values.end(), tensor.data<T>().begin());
    return tensor;
  }

  static Tensor zeros(const Shape& shape, DType dtype = DType::f32);
  static Tensor full(const Shape& shape, Number value, DType dtype = DType::f32);
  /// Its elements are not initialised.
  static Tensor empty(const Shape& shape, DType dtype = DType::f32);

  /// Refers to the caller's memory, which must outlive the tensor. Weft never writes to it.
  template <std::ranges::contiguous_range Range>
  static Tensor borrow(const Shape& shape, Range&& range) {
    static_assert(std::ranges::borrowed_range<Range>, "a temporary cannot be borrowed");
    require_count(shape, std::ranges::size(range));
    return {shape, dtype_of<std::ranges::range_value_t<Range>>, std::ranges::data(range), nullptr};
  }

  bool has_value() const { return storage_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  /// The number of elements, in all or along one axis.
  int64_t size() const;
  int64_t size(int64_t axis) const { return shape()[axis].value(); }

  /// The elements in place. `T` must match the dtype.
  template <class T>
  std::span<T> data() {
    return {static_cast<T*>(elements(dtype_of<T>)), static_cast<size_t>(size())};
  }
  template <class T>
  std::span<const T> data() const {
    return {static_cast<const T*>(elements(dtype_of<T>)), static_cast<size_t>(size())};
  }
  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

  /// The elements, converted to `T` as `cast` would.
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> values(size());
    detail::visit_dtype(dtype(), [&]<class From>(From) {
      const std::span<const From> from = data<From>();
      std::transform(from.begin(), from.end(), values.begin(), detail::convert<T, From>);
    });
    return values;
  }

  /// The only element, converted to `T`.
  template <class T>
  T item() const {
    require_one_element();
    return detail::visit_dtype(
        dtype(), [&]<class From>(From) { return detail::convert<T>(data<From>()[0]); });
  }

  Tensor clone() const;
  /// A copy with each element converted as `cast` would.
  Tensor astype(DType dtype) const;
  /// Whether the storage is Weft's own and no other tensor shares it.
  bool is_sole_owner() const;

 private:
  struct Storage;
  friend Tensor detail::make_window(const Shape& shape, DType dtype);
  friend void detail::move_window(const Tensor& window, std::byte* data);
  friend void detail::take_back_window(Tensor& window);

  Tensor(const Shape& shape, DType dtype, const void* data, std::shared_ptr<std::byte> owner);
  static void require_count(const Shape& shape, size_t count);
  void require_one_element() const;
  const Storage& storage() const;
  void* elements(DType expected) const;

  std::shared_ptr<Storage> storage_;
};

/// The elements as NumPy's `print` lays them out. Of more than 1,000, only the edges.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft
