#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/runtime/execution/mismatches.h>

namespace weft::detail {
namespace {

// A model has hundreds of names, and a message with all of them would hide its cause.
std::string first_few(std::span<const std::string> items, const char* quote,
                      const char* separator) {
  constexpr size_t kShown = 5;
  std::string text;
  for (const std::string& item : items.first(std::min(items.size(), kShown)))
    text += fmt::format("{}{}{}{}", text.empty() ? "" : separator, quote, item, quote);
  return items.size() > kShown ? fmt::format("{} and {} more", text, items.size() - kShown) : text;
}

}  // namespace

void Mismatches::compare(const Node& variable, const Shape& shape, DType dtype) {
  if (dtype == variable.dtype() && shape == variable.shape()) return;
  misshapen_.push_back(fmt::format("'{}' is {} {} but was given {} {}", name_of(variable),
                                   variable.dtype(), variable.shape(), dtype, shape));
}

void Mismatches::throw_if_any(std::string_view context) const {
  std::vector<std::string> parts;
  if (!misshapen_.empty()) parts.push_back(first_few(misshapen_, "", "; "));
  if (!missing_.empty())
    parts.push_back(fmt::format("missing {} (see allow_missing)", first_few(missing_, "'", ", ")));
  if (!extra_.empty())
    parts.push_back(fmt::format("extra {} (see allow_extra)", first_few(extra_, "'", ", ")));
  if (!parts.empty()) fail("{}: {}", context, fmt::join(parts, "; "));
}

void require_fit(const Node& variable, const Tensor& value, std::string_view context) {
  Mismatches mismatches;
  mismatches.compare(variable, value.shape(), value.dtype());
  mismatches.throw_if_any(context);
}

}  // namespace weft::detail
