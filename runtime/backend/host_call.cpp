#include <weft/graph/format.h>
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/ir/failure.h>

#include <algorithm>

namespace weft::detail {
namespace {

Error blame(const Node& source, std::string_view cause) {
  return error_at(source.origin(), cause, source.op().name());
}

}  // namespace

void fail_check(const Kernel& check, int64_t value) {
  auto [message, fault] = std::get<Check>(check.core);
  if (const size_t gap = message.find("{}"); gap != std::string::npos) {
    message.replace(gap, 2, fmt::to_string(value));
  }
  if (fault == Fault::non_finite_result) throw NonFiniteResult(blame(check.source, message));
  throw blame(check.source, message);
}

HostCall::HostCall(Kernel kernel) : kernel_(std::move(kernel)), outputs_(kernel_.outputs.size()) {
  for_each_view(kernel_,
                [&](const View& view) { windows_.push_back(make_window(view.dims, view.dtype)); });
}

void HostCall::run(std::span<std::byte* const> addresses) {
  for (size_t index = 0; index < windows_.size(); ++index)
    move_window(windows_[index], addresses[index]);
  try {
    call();
  } catch (const std::exception& error) {
    take_back_windows();
    throw blame(kernel_.source, error.what());
  } catch (...) {
    take_back_windows();
    throw blame(kernel_.source, "the callback threw something that is no std::exception");
  }
  take_back_windows();
}

void HostCall::call() {
  const std::span<Tensor> destinations = std::span(windows_).last(outputs_.size());
  std::ranges::copy(destinations, outputs_.begin());
  std::get<Host>(kernel_.core)
      .function(std::span(windows_).first(kernel_.operands.size()), outputs_);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Tensor& output = outputs_[index];
    Tensor& destination = destinations[index];
    if (output.shape() != destination.shape() || output.dtype() != destination.dtype()) {
      fail("the callback replaced its output, {} {}, with {} {}", destination.dtype(),
           destination.shape(), output.dtype(), output.shape());
    }
    if (output.bytes().data() != destination.bytes().data())
      std::ranges::copy(output.bytes(), destination.bytes().begin());
  }
}

void HostCall::take_back_windows() {
  std::ranges::fill(outputs_, Tensor());
  for (Tensor& window : windows_) take_back_window(window);
}

}  // namespace weft::detail
