// The CUDA back end's own passes, in the order in which they run.
#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cuda {

/// Where both operands of a product are just widened f16 or bf16, has it read those instead. Tensor
/// cores multiply them exactly and add in f32.
void multiply_halves_directly(KernelList& list);
inline constexpr Pass kMultiplyHalvesDirectly{.name = "multiply_halves_directly",
                                              .rewrite = multiply_halves_directly,
                                              .needs = {Fact::one_store, Fact::updates_pending},
                                              .spoils = {Fact::pruned}};

/// Pads a large product of halves with zeros, until each line of its matrices is a multiple of the
/// 16 bytes that the fastest kernels for tensor cores need.
void pad_products(KernelList& list);
inline constexpr Pass kPadProducts{.name = "pad_products",
                                   .rewrite = pad_products,
                                   .needs = {Fact::one_store, Fact::updates_pending},
                                   .spoils = {Fact::pruned}};

/// Copies each operand that cuDNN cannot read where it lies.
void copy_for_cudnn(KernelList& list);
inline constexpr Pass kCopyForCudnn{.name = "copy_for_cudnn",
                                    .rewrite = copy_for_cudnn,
                                    .needs = {Fact::one_store, Fact::updates_pending}};

/// Leaves to each product what cuBLAS can do, and makes the rest of its stage a map. Takes the
/// updates of variables out of reductions likewise, so that they can share launches.
void split_cores(KernelList& list);
inline constexpr Pass kSplitCores{.name = "split_cores",
                                  .rewrite = split_cores,
                                  .needs = {Fact::updates_pending, Fact::roots_separate},
                                  .spoils = {Fact::one_store}};

/// Puts kernels that can share a launch side by side, and joins them: those over the same rows,
/// reductions of the same inputs, and the updates of variables, which come last.
void line_up(KernelList& list);
inline constexpr Pass kLineUp{
    .name = "line_up", .rewrite = line_up, .needs = {Fact::scheduled}, .spoils = {Fact::placed}};

}  // namespace weft::detail::cuda
