#include <weft/graph/format.h>
#include <weft/graph/origin.h>

#include <utility>

std::string weft::to_string(const SourceLocation& location) {
  const std::string_view file = location.file;
  return fmt::format("{}:{}", file.substr(file.find_last_of("/\\") + 1), location.line);
}

namespace weft::detail {
namespace {

// Null again whenever control is back in the user's code.
thread_local const Origin* outermost = nullptr;

std::string caller(const Origin& origin, std::string_view op_name) {
  return fmt::format("{}{}", origin.backward ? "gradient of " : "",
                     origin.function != nullptr ? origin.function : op_name);
}

}  // namespace

std::string describe_call(const Origin& origin, std::string_view op_name) {
  return fmt::format("{} at {}", caller(origin, op_name), to_string(origin.location));
}

Error error_at(const Origin& origin, std::string_view cause, std::string_view op_name) {
  return Error{
      fmt::format("{}: {}, at {}", caller(origin, op_name), cause, to_string(origin.location))};
}

OriginScope::OriginScope(const Origin& origin) : origin_(origin) {
  if (outermost == nullptr) outermost = &origin_;
}

OriginScope::~OriginScope() {
  if (is_outermost()) outermost = nullptr;
}

bool OriginScope::is_outermost() const { return outermost == &origin_; }

const Origin& OriginScope::current() { return *outermost; }

OutsideAnyCall::OutsideAnyCall() : suspended_(std::exchange(outermost, nullptr)) {}

OutsideAnyCall::~OutsideAnyCall() { outermost = suspended_; }

}  // namespace weft::detail
