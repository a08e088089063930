#include <weft/graph/fingerprint.h>
#include <weft/runtime/execution/plan.h>
#include <weft/runtime/ir/lifetimes.h>

#include <algorithm>

namespace weft::detail {
namespace {

// Without the back end's workspace.
FunctionStats stats_of(const KernelList& list) {
  int64_t kernels = 0;
  for (const Kernel& kernel : list.kernels) kernels += kernels_in(kernel);
  return {.kernels = kernels,
          .arena_bytes = list.arena_bytes,
          .bytes_copied = list.bytes_copied,
          .peak_live_bytes = peak_live_bytes(list)};
}

uint64_t fingerprint_of_exchanges(const KernelList& list) {
  Fingerprint exchanges;
  for (const Kernel& kernel : list.kernels) {
    if (const auto* collective = std::get_if<Collective>(&kernel.core)) {
      exchanges.add(collective->root.value_or(-1)).add(static_cast<int64_t>(collective->shapes));
    }
  }
  return exchanges.value();
}

// Kernels never write feeds or constants; the address table just has one pointer type.
std::byte* address_of(const Tensor& tensor) {
  return const_cast<std::byte*>(tensor.bytes().data());
}

}  // namespace

Plan::Plan(KernelList list, Backend& backend, Team* team)
    : addresses_(list.buffers.size()),
      kernels_(summaries_of(list)),
      exchanges_(fingerprint_of_exchanges(list)),
      workspace_offset_(list.arena_bytes),
      stats_(stats_of(list)) {
  const std::vector<bool> used = list.buffers_in_use();
  for (int index = 0; index < std::ssize(used); ++index) {
    if (used[index]) bindings_.push_back({index, list.buffers[index]});
  }
  for (const View& result : list.results) result_types_.push_back({result.dims, result.dtype});
  executable_ = backend.load(std::move(list), team);
  stats_.arena_bytes += executable_->workspace_bytes();
  stats_.peak_live_bytes += executable_->workspace_bytes();
}

void Plan::run(Arena& arena, std::span<const Tensor> feeds, std::span<std::byte* const> variables,
               std::span<Tensor> results, std::span<double> seconds) {
  std::byte* const base = arena.reserve(stats_.arena_bytes);
  if (arena_serial_ != arena.serial()) executable_->forget_addresses();
  arena_serial_ = arena.serial();
  for (const auto& [index, buffer] : bindings_) {
    std::byte*& address = addresses_[index];
    switch (buffer.kind) {
      case Buffer::Kind::arena: address = base + buffer.arena_offset; break;
      case Buffer::Kind::feed: address = address_of(feeds[buffer.index]); break;
      case Buffer::Kind::variable: address = variables[buffer.index]; break;
      case Buffer::Kind::result: address = address_of(results[buffer.index]); break;
      case Buffer::Kind::constant: address = address_of(buffer.value); break;
      case Buffer::Kind::iota: break;
    }
  }
  executable_->run(addresses_, base + workspace_offset_, seconds);
  separate_times(kernels_, seconds);
}

bool Plan::uses(Buffer::Kind kind) const {
  return std::ranges::any_of(bindings_,
                             [&](const Binding& binding) { return binding.buffer.kind == kind; });
}

}  // namespace weft::detail
