#include <weft/graph/format.h>
#include <weft/runtime/lower/plan_time_part.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail {

KernelList PlanTimeParts::part_for(const KernelList& list, const View& sizes) {
  writers_.resize(list.buffers.size());
  for (; kernels_seen_ < list.kernels.size(); ++kernels_seen_) {
    for_each_write(list.kernels[kernels_seen_],
                   [&](const View& view) { writers_[view.buffer].push_back(kernels_seen_); });
  }

  KernelList part{{}, {}, {sizes}, {}};
  std::vector<int> originals;
  std::map<int, int> renamed;
  const auto take = [&](const View& view) {
    if (renamed.try_emplace(view.buffer, originals.size()).second) originals.push_back(view.buffer);
  };
  take(sizes);
  std::set<size_t> needed;
  for (size_t next = 0; next < originals.size();
       ++next) {  // NOLINT(modernize-loop-convert): it grows.
    part.buffers.push_back(list.buffers[originals[next]]);
    for (const size_t writer : writers_[originals[next]]) {
      if (needed.insert(writer).second) for_each_view(list.kernels[writer], take);
    }
  }
  const auto rename = [&](View& view) { view.buffer = renamed[view.buffer]; };
  rename(part.results[0]);
  for (const size_t index : needed)
    for_each_view(part.kernels.emplace_back(list.kernels[index]), rename);

  const auto refuse = [](const char* source) {
    fail("sizes and axes may depend on feeds, constants and shapes, but not on {}", source);
  };
  const auto refuse_variable = [&](const View& read) {
    if (part.buffers[read.buffer].kind == Buffer::Kind::variable && read.size() > 0)
      refuse("a variable");
  };
  if (std::ranges::any_of(part.kernels, &Kernel::involves_other_ranks)) refuse("other ranks");
  refuse_variable(part.results[0]);
  for (const Kernel& kernel : part.kernels) for_each_read(kernel, refuse_variable);
  return part;
}

}  // namespace weft::detail
