#include <weft/runtime/passes/passes.h>

namespace weft::detail {
namespace {

// The body is pruned in its turn, and then stops computing them.
void drop_unread_stacks(Kernel& kernel, Loop& loop, const std::vector<bool>& is_read) {
  KernelList body = *loop.body;
  for (auto stack = std::ssize(body.results) - 1; stack >= 0; --stack) {
    const auto output = kernel.outputs.begin() + static_cast<int64_t>(loop.carries) + stack;
    if (is_read[output->buffer]) continue;
    kernel.outputs.erase(output);
    body.results.erase(body.results.begin() + stack);
  }
  loop.body = std::make_shared<KernelList>(std::move(body));
}

}  // namespace

void prune(KernelList& list) {
  std::vector<bool> is_read = list.roots();
  list.remove_kernels(list.kernels_not_needed_for(is_read));
  for (const Kernel& kernel : list.kernels)
    for_each_read(kernel, [&](const View& view) { is_read[view.buffer] = true; });
  for (Kernel& kernel : list.kernels) {
    if (auto* loop = std::get_if<Loop>(&kernel.core)) drop_unread_stacks(kernel, *loop, is_read);
  }
}

}  // namespace weft::detail
