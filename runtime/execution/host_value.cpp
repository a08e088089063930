#include <weft/graph/format.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/host_value.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>

namespace weft::detail {
namespace {

KernelList kernels_for(const View& view, const KernelList& list) {
  KernelList needed{list.buffers, list.kernels, {view}, {}};
  prune(needed);
  if (std::ranges::any_of(needed.kernels, &Kernel::involves_other_ranks)) {
    fail("sizes and axes may depend on feeds, constants and shapes, but not on other ranks");
  }
  return needed;
}

}  // namespace

HostValue::HostValue(const KernelList& list, const View& view, std::span<const Tensor> feeds)
    : backend_(cpu::make_backend(1)),
      arena_(*backend_),
      plan_(kernels_for(view, list), *backend_, {}),
      expected_(Tensor::empty(view.dims, DType::i64)),
      latest_(Tensor::empty(view.dims, DType::i64)) {
  if (plan_.uses(Buffer::Kind::variable)) {
    fail("sizes and axes may depend on feeds, constants and shapes, but not on a variable");
  }
  plan_.run(arena_, feeds, {}, {&expected_, 1});
}

bool HostValue::holds_for(std::span<const Tensor> feeds) {
  plan_.run(arena_, feeds, {}, {&latest_, 1});
  return std::ranges::equal(latest_.data<int64_t>(), value());
}

}  // namespace weft::detail
