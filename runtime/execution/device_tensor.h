#pragma once

#include <weft/runtime/backend/backend.h>

namespace weft::detail {

/// A value in a back end's memory, which only `own` moves. Copies share it.
class DeviceTensor {
 public:
  /// It may take over the memory of `value`, which must be for no other use.
  DeviceTensor(Backend& backend, const Tensor& value)
      : backend_(&backend),
        shape_(value.shape()),
        dtype_(value.dtype()),
        bytes_(value.bytes().size()),
        memory_(backend.take_over(value)) {}

  /// The same for a value that others read too, and that never changes.
  static DeviceTensor sharing(Backend& backend, const Tensor& value) {
    DeviceTensor tensor(backend, value);
    tensor.is_shared_ = tensor.address() == value.bytes().data();
    return tensor;
  }

  /// To be called before anything writes to its address.
  void own() {
    if (is_shared_) *this = DeviceTensor(*backend_, read());
  }

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  size_t bytes() const { return bytes_; }
  std::byte* address() const { return memory_.get(); }

  Tensor read() const {
    Tensor value = Tensor::empty(shape_, dtype_);
    backend_->download(address(), value.bytes());
    return value;
  }

  /// `value` must have its shape and dtype.
  void write(const Tensor& value) {
    own();
    backend_->upload(value.bytes(), address());
  }

 private:
  Backend* backend_;
  Shape shape_;
  DType dtype_;
  size_t bytes_;
  Memory memory_;
  bool is_shared_ = false;
};

}  // namespace weft::detail
