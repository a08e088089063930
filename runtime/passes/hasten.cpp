// `schedule` often leaves the weights' gradients until the backward pass has reached the input.
// Each layer's values then wait for them, and can only be made again by both passes. Here a kernel
// that turns large values into smaller ones runs as soon as it can.
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

bool is_worth_hastening(const Kernel& kernel, const KernelList& list) {
  if (kernel.can_fail() || kernel.traits().effects != Effects::none) return false;
  const auto arena_bytes = [&](const View& view) {
    const Buffer& buffer = list.buffers[view.buffer];
    return buffer.kind == Buffer::Kind::arena ? buffer.bytes() : 0;
  };
  int64_t written = 0;
  int64_t largest_read = 0;
  for_each_write(kernel, [&](const View& view) { written += arena_bytes(view); });
  for_each_read(
      kernel, [&](const View& view) { largest_read = std::max(largest_read, arena_bytes(view)); });
  return written < largest_read;
}

// Per kernel, its own number if it stays, and else that of the one that stays and that it follows.
std::vector<int> turns_of_kernels(const KernelList& list) {
  const int last_fallible = static_cast<int>(list.fallible_length()) - 1;
  std::vector<int> last_write(list.buffers.size(), -1);
  std::vector<int> last_use(list.buffers.size(), -1);
  std::vector<int> turns;
  for (int index = 0; index < std::ssize(list.kernels); ++index) {
    const Kernel& kernel = list.kernels[index];
    int turn = is_worth_hastening(kernel, list) ? -1 : index;
    for_each_read(kernel,
                  [&](const View& view) { turn = std::max(turn, last_write[view.buffer]); });
    for_each_write(kernel, [&](const View& view) {
      turn = std::max(turn, last_use[view.buffer]);
      const bool is_update = list.buffers[view.buffer].kind == Buffer::Kind::variable;
      if (is_update) turn = std::max(turn, last_fallible);
    });
    for_each_write(kernel, [&](const View& view) { last_write[view.buffer] = turn; });
    for_each_view(kernel, [&](const View& view) {
      last_use[view.buffer] = std::max(last_use[view.buffer], turn);
    });
    turns.push_back(turn);
  }
  return turns;
}

}  // namespace

void hasten(KernelList& list) {
  const std::vector<int> turns = turns_of_kernels(list);
  std::vector<int> order(turns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return turns[index]; });
  std::vector<Kernel> kernels;
  kernels.reserve(order.size());
  for (const int index : order) kernels.push_back(std::move(list.kernels[index]));
  list.kernels = std::move(kernels);
}

}  // namespace weft::detail
