#include <weft/graph/format.h>
#include <weft/graph/origin.h>

namespace weft::detail {
namespace {

// Null again whenever control is back in the user's code.
thread_local const Origin* outermost = nullptr;

}  // namespace

Error error_at(const Origin& origin, std::string_view cause, std::string_view op_name) {
  std::string_view file = origin.location.file;
  file.remove_prefix(file.find_last_of("/\\") + 1);
  return Error{fmt::format("{}{}: {}, at {}:{}", origin.backward ? "gradient of " : "",
                           origin.function != nullptr ? origin.function : op_name, cause, file,
                           origin.location.line)};
}

OriginScope::OriginScope(const Origin& origin) : origin_(origin) {
  if (outermost == nullptr) outermost = &origin_;
}

OriginScope::~OriginScope() {
  if (is_outermost()) outermost = nullptr;
}

bool OriginScope::is_outermost() const { return outermost == &origin_; }

const Origin& OriginScope::current() { return *outermost; }

}  // namespace weft::detail
