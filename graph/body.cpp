#include <weft/graph/body.h>
#include <weft/graph/bundle.h>
#include <weft/graph/format.h>

namespace weft::detail {

std::string describe_step(const Node& bundle, int64_t row, int64_t most_steps) {
  std::string call = describe_call(bundle.origin(), bundle.op().name());
  if (most_steps == 1) return call;
  const char* unit = body_of(bundle)->form.pace == Pace::all_at_once ? "row" : "step";
  return fmt::format("{} {} of {}", unit, row, call);
}

}  // namespace weft::detail
