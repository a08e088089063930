#pragma once

#include <weft/runtime/cuda/driver.h>
#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cuda {

/// What cuBLAS can do of a product's stage: add a bias, activate, and round to a half type.
struct GemmEpilogue {
  int value;  ///< The stage's instruction that has the result.
  std::optional<View> bias = {};
  Activation activation = Activation::none;
};

/// The longest one, whose result is all that the rest of the stage needs of the product.
GemmEpilogue epilogue_of(const Kernel& product, const std::vector<Buffer>& buffers);

}  // namespace weft::detail::cuda
