#include <weft/graph/format.h>
#include <weft/runtime/lower/plan_time_part.h>

#include <algorithm>

namespace weft::detail {

KernelList plan_time_part(const KernelList& list, const View& sizes) {
  const auto refuse = [](const char* source) {
    fail("sizes and axes may depend on feeds, constants and shapes, but not on {}", source);
  };
  const auto refuse_variable = [&](const View& read) {
    if (list.buffers[read.buffer].kind == Buffer::Kind::variable && read.size() > 0)
      refuse("a variable");
  };
  std::vector<bool> wanted(list.buffers.size());
  wanted[sizes.buffer] = true;
  const std::vector<bool> unneeded = list.kernels_not_needed_for(std::move(wanted));
  KernelList part{list.buffers, {}, {sizes}, {}};
  for (size_t index = 0; index < unneeded.size(); ++index) {
    if (!unneeded[index]) part.kernels.push_back(list.kernels[index]);
  }
  if (std::ranges::any_of(part.kernels, &Kernel::involves_other_ranks)) refuse("other ranks");
  refuse_variable(sizes);
  for (const Kernel& kernel : part.kernels) for_each_read(kernel, refuse_variable);
  return part;
}

}  // namespace weft::detail
