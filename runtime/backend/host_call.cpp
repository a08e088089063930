#include <weft/graph/format.h>
#include <weft/runtime/backend/host_call.h>

#include <algorithm>

namespace weft::detail {
namespace {

Error blame(const Node& source, std::string_view cause) {
  return error_at(source.origin(), cause, source.op().name());
}

}  // namespace

Error check_failure(const Kernel& check, int64_t value) {
  std::string message = std::get<Check>(check.core).message;
  if (const size_t gap = message.find("{}"); gap != std::string::npos) {
    message.replace(gap, 2, fmt::to_string(value));
  }
  return blame(check.source, message);
}

HostCall::HostCall(Kernel kernel)
    : kernel_(std::move(kernel)),
      window_(make_window(kernel_.output->dims, kernel_.output->dtype)) {
  for (const View& input : kernel_.operands)
    inputs_.push_back(make_window(input.dims, input.dtype));
}

void HostCall::run(std::byte* destination) const {
  move_window(window_, destination);
  Tensor output = window_;
  try {
    std::get<Host>(kernel_.core).callback(inputs_, output);
    if (output.shape() != window_.shape() || output.dtype() != window_.dtype()) {
      fail("the callback replaced its output, {} {}, with {} {}", window_.dtype(), window_.shape(),
           output.dtype(), output.shape());
    }
  } catch (const std::exception& error) {
    throw blame(kernel_.source, error.what());
  } catch (...) {
    throw blame(kernel_.source, "the callback threw something that is no std::exception");
  }
  // The callback may assign a tensor of its own instead of filling ours.
  if (output.bytes().data() != destination) std::ranges::copy(output.bytes(), destination);
}

}  // namespace weft::detail
