#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/host_value.h>

#include <algorithm>

namespace weft::detail {

HostValue::HostValue(KernelList list, std::span<const Tensor> feeds)
    : backend_(cpu::make_backend(1)),
      arena_(*backend_),
      plan_(std::move(list), *backend_, nullptr),
      expected_(Tensor::empty(plan_.result_types()[0].shape, DType::i64)),
      latest_(Tensor::empty(expected_.shape(), DType::i64)) {
  plan_.run(arena_, feeds, {}, {&expected_, 1});
}

bool HostValue::holds_for(std::span<const Tensor> feeds) {
  plan_.run(arena_, feeds, {}, {&latest_, 1});
  return std::ranges::equal(latest_.data<int64_t>(), value());
}

}  // namespace weft::detail
