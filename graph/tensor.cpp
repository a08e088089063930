#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/tensor.h>

namespace weft {

using detail::fail;

// The shape lives here too, so that copying a Tensor allocates nothing.
struct Tensor::Storage {
  Shape shape;
  DType dtype;
  int64_t count;
  std::byte* data;
  detail::Memory owner;
};

namespace {

int64_t fixed_count(const Shape& shape) {
  if (!shape.is_fixed()) fail("a tensor needs a fixed shape, not {}", shape);
  return shape.element_count().value();
}

}  // namespace

Tensor::Tensor(const Shape& shape, DType dtype, const void* data, detail::Memory owner) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(data));
  storage_ =
      std::make_shared<Storage>(Storage{shape, dtype, fixed_count(shape), bytes, std::move(owner)});
}

Tensor detail::make_window(const Shape& shape, DType dtype) {
  return {shape, dtype, nullptr, nullptr};
}

void detail::move_window(const Tensor& window, std::byte* data) { window.storage_->data = data; }

void detail::take_back_window(Tensor& window) {
  if (window.storage_.use_count() == 1) return;
  *window.storage_ = *window.clone().storage_;
  window = make_window(window.shape(), window.dtype());
}

Tensor Tensor::empty(const Shape& shape, DType dtype) {
  const detail::Memory memory = detail::allocate_host(fixed_count(shape) * size_of(dtype));
  return {shape, dtype, memory.get(), memory};
}

Tensor Tensor::zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor Tensor::full(const Shape& shape, Number value, DType dtype) {
  value.require_fits(dtype);
  Tensor tensor = empty(shape, dtype);
  detail::visit_dtype(dtype,
                      [&]<class T>(T) { std::ranges::fill(tensor.data<T>(), value.as<T>()); });
  return tensor;
}

const Shape& Tensor::shape() const { return storage().shape; }
DType Tensor::dtype() const { return storage().dtype; }
int64_t Tensor::size() const { return storage().count; }

std::span<std::byte> Tensor::bytes() {
  return {storage().data, static_cast<size_t>(size() * size_of(dtype()))};
}

std::span<const std::byte> Tensor::bytes() const {
  return {storage().data, static_cast<size_t>(size() * size_of(dtype()))};
}

Tensor Tensor::clone() const {
  Tensor copy = empty(shape(), dtype());
  std::ranges::copy(bytes(), copy.bytes().begin());
  return copy;
}

Tensor Tensor::astype(DType dtype) const {
  Tensor copy = empty(shape(), dtype);
  detail::visit_dtype(dtype, [&]<class To>(To) {
    detail::visit_dtype(this->dtype(), [&]<class From>(From) {
      std::ranges::transform(data<From>(), copy.data<To>().begin(), detail::convert<To, From>);
    });
  });
  return copy;
}

bool Tensor::is_sole_owner() const { return storage_.use_count() == 1 && storage_->owner; }

void Tensor::require_count(const Shape& shape, size_t count) {
  if (std::cmp_not_equal(fixed_count(shape), count)) {
    fail("a tensor of shape {} has {} elements, but {} were given", shape, fixed_count(shape),
         count);
  }
}

void Tensor::require_one_element() const {
  if (size() != 1) fail("item() needs exactly one element, but the shape is {}", shape());
}

const Tensor::Storage& Tensor::storage() const {
  if (!storage_) fail("the Tensor holds nothing: it is default-constructed or moved from");
  return *storage_;
}

void* Tensor::elements(DType expected) const {
  if (expected != dtype()) {
    fail("data() was asked for {} of a {} tensor; to_vector() converts", expected, dtype());
  }
  return storage().data;
}

}  // namespace weft
