// The recorder knows a repeated kernel only by the buffers that it reads. So a buffer that is
// assembled twice, or a constant that is made twice, hides all the repeats that follow from it, as
// in the backward passes of several calls of `minimize`.
#include <weft/runtime/ir/same_work.h>
#include <weft/runtime/ir/stage_builder.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <unordered_map>

namespace weft::detail {
namespace {

class RepeatedBuffers {
 public:
  explicit RepeatedBuffers(KernelList& list)
      : list_(list), writers_(list.writers()), original_(list.buffers.size()) {
    std::iota(original_.begin(), original_.end(), 0);
  }

  void merge() {
    merge_constants();
    for (int index = 0; index < std::ssize(list_.kernels); ++index) {
      Kernel& kernel = list_.kernels[index];
      bool changed = false;
      for_each_read(kernel, [&](View& view) { changed = redirect(view) || changed; });
      if (changed) {
        tidy(kernel.before);
        tidy(kernel.after);
      }
      for_each_write(kernel, [&](const View& view) {
        if (writers_[view.buffer].back() == index) merge_finished(view.buffer);
      });
    }
    for (View& result : list_.results) redirect(result);
    for (Assignment& assignment : list_.assignments) redirect(assignment.value);
  }

 private:
  bool redirect(View& view) const {
    const int before = view.buffer;
    view.buffer = original_[before];
    return view.buffer != before;
  }

  void merge_constants() {
    // Ops make only small ones, and a user's large one is a single node.
    constexpr int64_t kMostBytes = 4096;
    std::map<std::pair<DType, std::string_view>, int> first_with;
    for (int index = 0; index < std::ssize(list_.buffers); ++index) {
      const Buffer& buffer = list_.buffers[index];
      if (buffer.kind != Buffer::Kind::constant || buffer.bytes() > kMostBytes) continue;
      const std::span<const std::byte> bytes = buffer.value.bytes();
      const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      original_[index] = first_with.emplace(std::pair(buffer.dtype, text), index).first->second;
    }
  }

  void merge_finished(int buffer) {
    size_t hash = 0;
    for (const int writer : writers_[buffer]) {
      const Kernel& kernel = list_.kernels[writer];
      if (kernel.traits().effects != Effects::none) return;
      hash = hash * 31 + hash_of_work(kernel);
      for_each_write(
          kernel, [&](const View& view) { hash = (hash * 31 + view.offset) * 31 + view.size(); });
    }
    const auto [first, last] = finished_by_hash_.equal_range(hash);
    for (auto entry = first; entry != last; ++entry) {
      if (!have_same_contents(entry->second, buffer)) continue;
      original_[buffer] = entry->second;
      return;
    }
    finished_by_hash_.emplace(hash, buffer);
  }

  bool have_same_contents(int earlier, int later) const {
    const auto write_alike = [&](int a, int b) {
      if (!same_work(list_.kernels[a], list_.kernels[b])) return false;
      Kernel moved = list_.kernels[b];
      for_each_write(moved, [&](View& view) {
        if (view.buffer == later) view.buffer = earlier;
      });
      return moved.outputs == list_.kernels[a].outputs &&
             moved.after.stores == list_.kernels[a].after.stores;
    };
    return list_.buffers[earlier].count == list_.buffers[later].count &&
           std::ranges::equal(writers_[earlier], writers_[later], write_alike);
  }

  KernelList& list_;
  const std::vector<std::vector<int>> writers_;
  std::vector<int> original_;  // For each buffer, the first one with the same contents.
  std::unordered_multimap<size_t, int> finished_by_hash_;
};

}  // namespace

void merge_repeats(KernelList& list) { RepeatedBuffers(list).merge(); }

}  // namespace weft::detail
