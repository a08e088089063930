#include <weft/graph/format.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/issuer.h>

#include <algorithm>
#include <utility>

namespace weft::detail {

void Issuer::act_for(const Node& source) {
  if (source.is(source_)) return;
  source_ = source;
  first_own_buffer_ = std::ssize(list_.buffers);
  writable_.clear();
}

Stage Issuer::stage_for(const Extents& dims, const Expr& value) const {
  StageBuilder builder({dims}, list_.buffers, fold_);
  builder.stage().result = builder.add(value);
  tidy(builder.stage());
  return std::move(builder.stage());
}

std::vector<View> Issuer::issue_all(Kernel kernel, std::span<const ViewType> results) {
  const auto is_empty = [](const ViewType& type) { return element_count(type.dims) == 0; };
  const bool has_work = !std::ranges::all_of(results, is_empty);
  std::vector<View> views;
  if (const Kernel* earlier = has_work ? repeats_.find_or_note(kernel, list_.kernels) : nullptr) {
    for_each_write(*earlier, [&](const View& view) { views.push_back(view); });
    return views;
  }
  for (const auto& [dims, dtype] : results) views.push_back(list_.add_buffer(dims, dtype));
  if (!has_work) return views;
  if (kernel.traits().fusing == Fusing::never) {
    kernel.outputs = views;
  } else {
    kernel.after.stores.push_back({views[0], std::exchange(kernel.after.result, -1)});
  }
  append(std::move(kernel));
  return views;
}

View Issuer::issue(Kernel kernel, const ViewType& result) {
  return std::move(issue_all(std::move(kernel), {&result, 1})[0]);
}

View Issuer::allocate(const ViewType& type) {
  View view = list_.add_buffer(type.dims, type.dtype);
  list_.buffers.back().assembled = true;
  writable_.push_back(view.buffer);
  return view;
}

void Issuer::issue_write(Kernel kernel) {
  append(std::move(kernel));
  for_each_write(list_.kernels.back(), [&](const View& destination) {
    if (std::ranges::count(writable_, destination.buffer) == 0) {
      fail("an op can write only to a buffer that it allocated, and that no kernel has read yet");
    }
    if (is_broadcast(destination)) fail("a broadcast view cannot be written to");
  });
}

View Issuer::copy(const View& view, bool pinned) {
  return issue({.core = Map{}, .after = stage_for(view.dims, view), .pinned = pinned},
               {view.dims, view.dtype});
}

View Issuer::in_memory(const View& view) {
  return list_.buffers.at(view.buffer).kind == Buffer::Kind::iota ? copy(view) : view;
}

View Issuer::dense(const View& view) { return view.is_contiguous() ? in_memory(view) : copy(view); }

void Issuer::append(Kernel kernel) {
  for_each_read(kernel, [&](const View& view) { seal(view); });
  kernel.source = source_;
  list_.kernels.push_back(std::move(kernel));
}

}  // namespace weft::detail
