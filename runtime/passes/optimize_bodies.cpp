#include <weft/runtime/passes/optimize_bodies.h>

namespace weft::detail {

void optimize_bodies(KernelList& list, const PassOptions& options) {
  PassOptions for_body{.of_backend = options.of_backend,
                       .fuse = options.fuse,
                       .reuse_buffers = options.reuse_buffers,
                       .verify = options.verify};
  for_body.of_backend.packing = {};
  for (Kernel& kernel : list.kernels) {
    auto* loop = std::get_if<Loop>(&kernel.core);
    if (loop == nullptr) continue;
    KernelList body = *loop->body;
    optimize(body, for_body);
    View& arena = kernel.outputs.back();
    list.buffers[arena.buffer].count = body.arena_bytes;
    arena = View::contiguous(arena.buffer, arena.dtype, {body.arena_bytes});
    loop->body = std::make_shared<KernelList>(std::move(body));
  }
}

}  // namespace weft::detail
