#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail {

/// Fusion computes nothing twice, so it stores each value that several kernels read. This has those
/// kernels compute the value themselves wherever that moves fewer bytes, as for an f32 that is a
/// function of one bf16. It suits a device whose arithmetic is cheap beside its memory.
void repeat_maps(KernelList& list);
inline constexpr Pass kRepeatMaps{.name = "repeat_maps",
                                  .rewrite = repeat_maps,
                                  .needs = {Fact::updates_pending, Fact::roots_separate},
                                  .spoils = {Fact::one_store, Fact::pruned}};

}  // namespace weft::detail
