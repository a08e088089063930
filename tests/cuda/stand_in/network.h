#pragma once

#include <weft/runtime/cuda/driver.h>
#include <weft/runtime/ranks/channel.h>

#include "cuda/stand_in/guarded_memory.h"

namespace stand_in {

using Enqueue = std::function<void(std::function<void()>)>;

/// NCCL's calls, served over `channel`. Each runs at the last moment that the streams allow, so a
/// buffer that is read or reused before its `await` gives wrong values.
std::unique_ptr<weft::detail::cuda::Network> make_network(weft::detail::Channel& channel,
                                                          const GuardedMemory& memory,
                                                          Enqueue enqueue);

}  // namespace stand_in
