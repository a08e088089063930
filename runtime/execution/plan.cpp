#include <weft/runtime/execution/plan.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>

namespace weft::detail {
namespace {

int64_t bytes_copied(const KernelList& list) {
  const std::vector<bool> used = list.buffers_in_use();
  int64_t bytes = 0;
  for (size_t index = 0; index < used.size(); ++index) {
    if (used[index] && list.buffers[index].is_copy) bytes += list.buffers[index].bytes();
  }
  return bytes;
}

// Kernels never write feeds or constants; the address table just has one pointer type.
std::byte* address_of(const Tensor& tensor) {
  return const_cast<std::byte*>(tensor.bytes().data());
}

}  // namespace

std::byte* Arena::reserve(int64_t bytes) {
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    memory_ = backend_.allocate(bytes);
    bytes_ = bytes;
  }
  return memory_.get();
}

Plan::Plan(KernelList list, Backend& backend, const ExecutorOptions& options,
           const BeforeLoading& before_loading) {
  backend.adapt(list);
  prune(list);
  separate_roots(list);
  stats_.bytes_copied = bytes_copied(list);
  if (options.fuse) {
    accumulate_in_place(list);
    fuse(list);
  }
  schedule(list);
  if (options.reuse_buffers) overwrite_dying_inputs(list);
  workspace_offset_ = place_buffers(list, options.reuse_buffers);
  stats_.peak_live_bytes = peak_live_bytes(list);

  for (const View& result : list.results) result_types_.push_back({result.dims, result.dtype});
  const std::vector<bool> used = list.buffers_in_use();
  for (int index = 0; index < std::ssize(used); ++index) {
    if (used[index]) bindings_.push_back({index, list.buffers[index]});
  }
  addresses_.resize(used.size());
  stats_.kernels = std::ssize(list.kernels);
  for (const Kernel& kernel : list.kernels) {
    kernels_.emplace_back(kernel, list.buffers);
    if (const auto* collective = std::get_if<Collective>(&kernel.core)) {
      exchanges_.add(collective->root.value_or(-1)).add(static_cast<int64_t>(collective->shapes));
    }
  }
  if (before_loading) before_loading(list, workspace_offset_);
  executable_ = backend.load(std::move(list));
  stats_.arena_bytes = workspace_offset_ + executable_->workspace_bytes();
  stats_.peak_live_bytes += executable_->workspace_bytes();
}

void Plan::run(Arena& arena, std::span<const Tensor> feeds, std::span<std::byte* const> variables,
               std::span<Tensor> results, std::span<double> seconds) {
  std::byte* const base = arena.reserve(stats_.arena_bytes);
  for (const auto& [index, buffer] : bindings_) {
    std::byte*& address = addresses_[index];
    switch (buffer.kind) {
      case Buffer::Kind::arena: address = base + buffer.slot; break;
      case Buffer::Kind::feed: address = address_of(feeds[buffer.slot]); break;
      case Buffer::Kind::variable: address = variables[buffer.slot]; break;
      case Buffer::Kind::result: address = address_of(results[buffer.slot]); break;
      case Buffer::Kind::constant: address = address_of(buffer.value); break;
      case Buffer::Kind::iota: break;
    }
  }
  executable_->run(addresses_, base + workspace_offset_, seconds);
}

bool Plan::uses(Buffer::Kind kind) const {
  return std::ranges::any_of(bindings_,
                             [&](const Binding& binding) { return binding.buffer.kind == kind; });
}

}  // namespace weft::detail
