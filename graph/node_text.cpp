#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/op.h>
#include <weft/graph/printable.h>

#include <ostream>

namespace weft {

std::string to_string(const Node& node) {
  if (!node.has_value()) return "(no node)";
  const std::string op = node.op().name();
  const std::string name = detail::leaf_info(node) ? fmt::format(" '{}'", name_of(node)) : "";
  return detail::printable(fmt::format("{}{} {} {}, from {}", op, name, node.dtype(), node.shape(),
                                       detail::describe_call(node.origin(), op)));
}

std::ostream& operator<<(std::ostream& out, const Node& node) { return out << to_string(node); }

}  // namespace weft
