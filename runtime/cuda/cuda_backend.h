#pragma once

#include <weft/runtime/backend/backend.h>
#include <weft/runtime/cuda/program.h>

namespace weft::detail::cuda {

std::unique_ptr<Backend> make_backend(std::unique_ptr<Driver> driver, const Limits& limits = {},
                                      int threads = 0);

}  // namespace weft::detail::cuda
