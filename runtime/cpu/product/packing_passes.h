#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cpu {

/// Has each 3 x 3 convolution take Winograd's method, where that saves much.
void use_winograd(KernelList& list);
inline constexpr Pass kUseWinograd{
    .name = "use_winograd", .rewrite = use_winograd, .needs = {Fact::updates_pending}};

/// Packs each right factor that lasts from step to step in a kernel of its own, for `derive`.
void pack_weights(KernelList& list);
inline constexpr Pass kPackWeights{
    .name = "pack_weights", .rewrite = pack_weights, .needs = {Fact::updates_pending}};

}  // namespace weft::detail::cpu
