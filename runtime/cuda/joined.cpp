// Kernels that `line_up` has joined share launches. Later passes may have parted them, or put them
// in each other's way, so everything is checked again here.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/row_runs.h>
#include <weft/runtime/cuda/kernel_writer.h>

#include <algorithm>
#include <map>

namespace weft::detail::cuda {
namespace {

// Arena buffers share one space.
bool overlap(const View& a, const View& b, const std::vector<Buffer>& buffers) {
  const auto in_arena = [&](const View& view) {
    return buffers[view.buffer].kind == Buffer::Kind::arena;
  };
  const auto bytes_of = [&](const View& view) {
    const int64_t start = in_arena(view) ? buffers[view.buffer].arena_offset : 0;
    const auto [lowest, highest] = reach_of(view);
    return std::pair{start + lowest * size_of(view.dtype),
                     start + (highest + 1) * size_of(view.dtype)};
  };
  if (a.buffer != b.buffer && !(in_arena(a) && in_arena(b))) return false;
  return bytes_of(a).first < bytes_of(b).second && bytes_of(b).first < bytes_of(a).second;
}

// Whether `writer` writes what `other` uses. Both may have the same view before their cores, where
// one thread has each element.
bool disturbs(const Kernel& writer, const Kernel& other, const std::vector<Buffer>& buffers) {
  const auto meets = [&](const Stage& writing, const Stage& using_it, bool may_be_same) {
    const auto is_written = [&](const View& view) {
      return std::ranges::any_of(writing.stores, [&](const Store& store) {
        return overlap(store.view, view, buffers) && !(may_be_same && store.view == view);
      });
    };
    return std::ranges::any_of(using_it.loads, is_written) ||
           std::ranges::any_of(using_it.stores, is_written, &Store::view);
  };
  return meets(writer.before, other.before, true) || meets(writer.before, other.after, false) ||
         meets(writer.after, other.before, false) || meets(writer.after, other.after, false);
}

// How many at the start are alike, and could run at the same time.
template <class IsAlike>
size_t count_independent(std::span<const Kernel> kernels, size_t most, const Program& program,
                         const IsAlike& is_alike) {
  size_t count = 0;
  for (; count < std::min(kernels.size(), most) && is_alike(kernels[count]); ++count) {
    const auto is_in_the_way = [&](const Kernel& earlier) {
      return disturbs(earlier, kernels[count], program.buffers) ||
             disturbs(kernels[count], earlier, program.buffers);
    };
    if (std::ranges::any_of(kernels.first(count), is_in_the_way)) break;
  }
  return count;
}

// Each of these returns how many kernels it has taken.

size_t take_row_run(std::span<Kernel> kernels, Program& program) {
  constexpr int64_t kLongestRow = 1 << 17;
  constexpr int64_t kLongestOfFewRows = 8192;
  std::vector<Kernel> run = row_run(kernels, program.buffers, kLongestRow);
  if (!run.empty() && run[0].after.dims[0] < program.limits.rows_to_fill_a_gpu)
    run = row_run(kernels, program.buffers, kLongestOfFewRows);
  if (run.size() < 2) return 0;
  emit_row_run(run, program);
  return run.size();
}

size_t take_siblings(std::span<Kernel> kernels, Program& program) {
  constexpr size_t kMostSiblings = 4;
  const size_t count = count_independent(kernels, kMostSiblings, program, [&](const Kernel& other) {
    return are_sibling_reductions(kernels[0], other);
  });
  if (count < 2) return 0;
  emit_siblings(kernels.first(count), program);
  return count;
}

size_t take_maps(std::span<Kernel> kernels, Program& program) {
  constexpr size_t kMostMaps = 256;
  const size_t count =
      count_independent(kernels, kMostMaps, program, std::mem_fn(&Kernel::is_elementwise));
  if (count < 2) return 0;
  const size_t first_step = program.steps.size();
  for (size_t index = 0; index < count; ++index) {
    emit_map(std::move(kernels[index].after), program);
    program.steps.back().kernel += index;
  }
  merge_equal_launches(program.steps, first_step);
  return count;
}

}  // namespace

void emit_joined(std::span<Kernel> kernels, Program& program) {
  while (!kernels.empty()) {
    program.scratch_in_use = 0;
    const size_t place_in_profile = program.kernel;
    const int64_t kernels_inside = kernels_in(kernels[0]) - 1;
    size_t taken = 0;
    for (const auto take : {take_row_run, take_siblings, take_maps}) {
      if (taken == 0 && kernels.size() > 1) taken = take(kernels, program);
    }
    if (taken == 0) {
      std::visit([&](const auto& core) { emit(core, kernels[0], program); }, kernels[0].core);
      taken = 1;
    }
    program.kernel = place_in_profile + taken + kernels_inside;
    kernels = kernels.subspan(taken);
  }
}

}  // namespace weft::detail::cuda
