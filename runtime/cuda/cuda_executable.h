#pragma once

#include <weft/runtime/backend/backend.h>
#include <weft/runtime/cuda/program.h>
#include <weft/runtime/cuda/stream.h>

namespace weft::detail::cuda {

/// Within `stream.use`, which gave `driver`.
std::unique_ptr<Executable> make_executable(KernelList list, Team* team, Stream& stream,
                                            Driver& driver, const Limits& limits);

}  // namespace weft::detail::cuda
