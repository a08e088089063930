// Each round asks `choose_reruns` what to drop, and puts the copies of the kernels into the list. A
// value that is made again gets a new buffer, so the old one dies with its last early reader.
#include <weft/graph/format.h>
#include <weft/runtime/ir/stage_builder.h>
#include <weft/runtime/passes/passes.h>
#include <weft/runtime/passes/rerun_choice.h>

#include <algorithm>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

// Takes out the work for the buffers that are not `wanted`, where that changes no bit of the
// others. A reduction or a product that still runs keeps all its views, since a back end may choose
// the order of its additions by them.
template <class Wanted>
void trim_to(Kernel& kernel, const Wanted& wanted) {
  const auto is_wanted = [&](const Store& store) { return wanted(store.view.buffer); };
  if (kernel.traits().fusing == Fusing::reduction &&
      std::ranges::none_of(kernel.after.stores, is_wanted)) {
    kernel.core = Map{};
    kernel.after = std::exchange(kernel.before, {});
    kernel.after.result = -1;
  }
  if (!kernel.is_elementwise()) return;
  if (std::erase_if(kernel.after.stores, std::not_fn(is_wanted)) > 0) tidy(kernel.after);
}

class RerunWriter {
 public:
  RerunWriter(KernelList& list, const RerunChoice& choice)
      : list_(list),
        choice_(choice),
        first_writers_(first_writers(list)),
        successors_(list.buffers.size(), -1) {
    for (const int buffer : choice.remade) successors_[buffer] = add_buffer_like(buffer);
  }

  void run() {
    std::vector<std::vector<Kernel>> in_front_of(list_.kernels.size());
    for (const Rerun& rerun : choice_.reruns) in_front_of[rerun.before].push_back(copy_for(rerun));
    for (const auto& [variable, old_value] : old_values_) {
      in_front_of[first_writers_[variable]].push_back(
          copy_kernel(all_of_buffer(variable), all_of_buffer(old_value), {}));
    }
    const std::vector<bool> needless = trim_early_kernels();
    redirect_late_reads();

    std::vector<Kernel> kernels;
    kernels.reserve(list_.kernels.size() + choice_.reruns.size() + old_values_.size());
    for (size_t index = 0; index < list_.kernels.size(); ++index) {
      std::ranges::move(in_front_of[index], std::back_inserter(kernels));
      if (!needless[index]) kernels.push_back(std::move(list_.kernels[index]));
    }
    list_.kernels = std::move(kernels);
  }

 private:
  // A value that nothing reads before the peak need not be made twice. Returns, per kernel, whether
  // it is left with nothing to do.
  std::vector<bool> trim_early_kernels() {
    std::vector<bool> needless(list_.kernels.size());
    std::vector<bool> is_read(successors_.size());
    const auto wanted = [&](int buffer) { return !is_remade(buffer) || is_read[buffer]; };
    for (int index = choice_.peak; index >= 0; --index) {
      Kernel& kernel = list_.kernels[index];
      bool is_needed = kernel.can_fail();
      for_each_write(kernel,
                     [&](const View& view) { is_needed = is_needed || wanted(view.buffer); });
      needless[index] = !is_needed;
      if (!is_needed) continue;
      trim_to(kernel, wanted);
      for_each_read(kernel, [&](const View& view) { is_read[view.buffer] = true; });
    }
    return needless;
  }

  void redirect_late_reads() {
    for (Kernel& kernel : std::span(list_.kernels).subspan(choice_.peak + 1)) {
      for_each_read(kernel, [&](View& view) {
        if (is_remade(view.buffer)) view.buffer = successors_[view.buffer];
      });
    }
  }

  Kernel copy_for(const Rerun& rerun) {
    Kernel kernel = list_.kernels[rerun.kernel];
    trim_to(kernel, [&](int buffer) { return is_remade(buffer); });
    for_each_read(kernel, [&](View& view) { view.buffer = source_for(rerun, view.buffer); });
    // Whatever else it writes, such as a result or a variable, goes to a buffer that nobody reads.
    for_each_write(kernel, [&](View& view) {
      view.buffer =
          is_remade(view.buffer) ? successors_[view.buffer] : add_buffer_like(view.buffer);
    });
    return kernel;
  }

  int source_for(const Rerun& rerun, int buffer) {
    if (is_remade(buffer)) return successors_[buffer];
    const bool is_variable = list_.buffers[buffer].kind == Buffer::Kind::variable;
    if (!is_variable || !misses_old_value(rerun, first_writers_[buffer])) return buffer;
    if (!old_values_.contains(buffer)) old_values_[buffer] = add_buffer_like(buffer);
    return old_values_[buffer];
  }

  int add_buffer_like(int model) {
    const Buffer like = list_.buffers[model];
    const int buffer = list_.add_buffer({like.count}, like.dtype).buffer;
    list_.buffers[buffer].assembled = like.assembled;
    return buffer;
  }

  View all_of_buffer(int buffer) const {
    return View::contiguous(buffer, list_.buffers[buffer].dtype, {list_.buffers[buffer].count});
  }

  bool is_remade(int buffer) const { return successors_[buffer] >= 0; }

  KernelList& list_;
  const RerunChoice& choice_;
  // Per buffer.
  const std::vector<int> first_writers_;
  std::vector<int> successors_;
  // The copies of the variables that a rerun reads after their update, as a random stream's is.
  std::map<int, int> old_values_;
};

}  // namespace

void recompute(KernelList& list, const Recomputation& goal) {
  if (!list.facts.contains({Fact::scheduled})) {
    fail("the pass recompute is out of order: the list lacks what it needs");
  }
  // Rounds could otherwise double the list again and again.
  constexpr size_t kMostGrowth = 5;
  const size_t most_kernels = kMostGrowth * list.kernels.size();
  for (int round = 0; round < goal.rounds; ++round) {
    const RerunChoice choice = choose_reruns(list, goal.live_bytes);
    if (choice.reruns.empty() || list.kernels.size() + choice.reruns.size() > most_kernels) break;
    RerunWriter(list, choice).run();
  }
  list.facts.remove({Fact::placed});
}

}  // namespace weft::detail
