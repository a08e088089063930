// Gradients of slices and gathers are mostly zeros. Adding n of them as whole tensors costs n
// passes over the whole, where adding each piece in place costs one pass in all.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

using Kind = Instruction::Kind;

// Whether the kernel is nothing but `load + load`, into a buffer of its own.
bool is_plain_addition(const Kernel& kernel, const KernelList& list) {
  const Stage& stage = kernel.after;
  return kernel.is_elementwise() && stage.loads.size() == 2 && stage.code.size() == 3 &&
         stage.code[2].kind == Kind::apply && stage.code[2].fn == ScalarFn::add &&
         stage.loads[0].buffer != stage.loads[1].buffer &&
         !list.buffers[stage.stores[0].view.buffer].assembled;
}

// Whether the kernels fill their buffer with zeros and then only add to it.
bool adds_to_zeros(const std::vector<int>& writers, const KernelList& list) {
  if (writers.empty() || !list.kernels[writers[0]].is_elementwise()) return false;
  const Stage& fill = list.kernels[writers[0]].after;
  const auto adds = [&](int writer) {
    const Kernel& kernel = list.kernels[writer];
    const auto* scatter = std::get_if<Scatter>(&kernel.core);
    if (scatter != nullptr) return scatter->request == Write::add;
    return kernel.is_elementwise() && kernel.after.stores[0].request == Write::add;
  };
  return fill.code.size() == 1 && fill.code[0].kind == Kind::constant && fill.code[0].bits == 0 &&
         list.is_whole(fill.stores[0].view) &&
         std::all_of(writers.begin() + 1, writers.end(), adds);
}

// Gradients of a half type are added up in f32. Where one is a piece on zeros, this widens the
// piece instead of the whole.
void widen_pieces(KernelList& list) {
  const std::vector<bool> roots = list.roots();
  const std::vector<std::vector<int>> readers = list.readers();
  const std::vector<std::vector<int>> writers = list.writers();
  std::vector<bool> widenings(list.kernels.size());
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    const Kernel& kernel = list.kernels[index];
    const std::optional<View> half =
        kernel.is_elementwise() ? widened_load(kernel.after) : std::nullopt;
    if (!half || !list.is_whole(*half) || roots[half->buffer] || readers[half->buffer].size() > 1)
      continue;
    const int wide = kernel.after.stores[0].view.buffer;
    const std::vector<int>& parts = writers[half->buffer];
    if (list.buffers[wide].assembled || readers[wide].size() != 1 || parts.size() != 2 ||
        !adds_to_zeros(parts, list) || !list.kernels[parts[1]].is_elementwise() ||
        !is_plain_addition(list.kernels[readers[wide][0]], list)) {
      continue;
    }
    for (const int part : parts) {
      Stage& stage = list.kernels[part].after;
      Store& store = stage.stores[0];
      store.view.buffer = wide;
      store.view.dtype = DType::f32;
      if (part == parts[0]) {
        stage.code[0].dtype = DType::f32;
      } else {
        stage.code.push_back({Kind::cast, DType::f32, {}, {store.value}});
        store.value = static_cast<int>(stage.code.size()) - 1;
      }
    }
    list.buffers[wide].assembled = widenings[index] = true;
  }
  list.remove_kernels(widenings);
}

void add_pieces_in_place(KernelList& list) {
  const std::vector<bool> roots = list.roots();
  const std::vector<std::vector<int>> readers = list.readers();
  const std::vector<std::vector<int>> writers = list.writers();
  const auto is_assembled_for_it = [&](const View& view) {
    return list.buffers[view.buffer].assembled && !roots[view.buffer] &&
           readers[view.buffer].size() == 1 && list.is_whole(view);
  };
  const auto is_sparse = [&](const View& view) {
    return is_assembled_for_it(view) && adds_to_zeros(writers[view.buffer], list);
  };
  // A term that is assembled for one sum alone is assembled in that sum's buffer.
  std::vector<int> home(list.buffers.size());
  std::iota(home.begin(), home.end(), 0);

  std::vector<std::vector<int>> pieces_after(list.kernels.size());
  std::vector<bool> displaced(list.kernels.size());
  bool changed = false;
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    Kernel& kernel = list.kernels[index];
    if (!is_plain_addition(kernel, list)) continue;
    const int sparse = is_sparse(kernel.after.loads[1]) ? 1 : 0;
    if (!is_sparse(kernel.after.loads[sparse])) continue;
    const View sum = kernel.after.stores[0].view;
    const std::vector<int>& old_writers = writers[kernel.after.loads[sparse].buffer];
    for (const int writer : old_writers) {
      for_each_write(list.kernels[writer], [&](View& view) { view.buffer = sum.buffer; });
      displaced[writer] = true;
    }
    pieces_after[index].assign(old_writers.begin() + 1, old_writers.end());
    const View other = kernel.after.loads[1 - sparse];
    kernel = copy_kernel(other, sum, kernel.source);
    if (is_assembled_for_it(other) && other.dtype == sum.dtype) {
      home[other.buffer] = sum.buffer;
      displaced[index] = true;
    }
    list.buffers[sum.buffer].assembled = true;
    changed = true;
  }
  if (!changed) return;

  std::vector<Kernel> kernels;
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    if (!displaced[index]) kernels.push_back(std::move(list.kernels[index]));
    for (const int piece : pieces_after[index]) kernels.push_back(std::move(list.kernels[piece]));
  }
  list.kernels = std::move(kernels);
  // From the end, so that the home of a later sum is final when an earlier one asks for it.
  for (auto kernel = list.kernels.rbegin(); kernel != list.kernels.rend(); ++kernel) {
    for_each_write(*kernel, [&](View& view) {
      int last = view.buffer;
      while (home[last] != last) last = home[last];
      view.buffer = home[view.buffer] = last;
    });
  }
}

/// A slice along one axis of a buffer: the same stretch of each of its `period`s.
struct Stripe {
  int64_t first;
  int64_t width;
  int64_t period;
};

std::optional<Stripe> stripe_of(const View& piece, int64_t count) {
  const View ordered = piece.transpose(memory_order(piece));
  for (int axis = 0; axis <= ordered.rank(); ++axis) {
    const int64_t rows = element_count({ordered.dims.begin(), ordered.dims.begin() + axis});
    const std::optional<View> matrix = ordered.reshape({rows, piece.size() / rows});
    if (!matrix || (matrix->dims[1] > 1 && matrix->strides[1] != 1)) continue;
    const int64_t period = rows == 1 ? count : matrix->strides[0];
    if (period * rows == count) return Stripe{piece.offset, matrix->dims[1], period};
  }
  return std::nullopt;
}

// Whether the kernels write each element of their buffer exactly once.
bool cover_exactly(std::span<const int> pieces, const KernelList& list) {
  std::vector<Stripe> stripes;
  for (const int piece : pieces) {
    if (!list.kernels[piece].is_elementwise()) return false;
    const View& view = list.kernels[piece].after.stores[0].view;
    if (view.size() == 0) return false;
    const std::optional<Stripe> stripe = stripe_of(view, list.buffers[view.buffer].count);
    if (!stripe) return false;
    stripes.push_back(*stripe);
  }
  std::ranges::sort(stripes, {}, &Stripe::first);
  int64_t covered = 0;
  for (const Stripe& stripe : stripes) {
    if (stripe.first != covered || stripe.period != stripes[0].period) return false;
    covered += stripe.width;
  }
  return !stripes.empty() && covered == stripes[0].period;
}

// The gradient of a split needs no ground, since its pieces leave none of it to be seen.
void drop_hidden_zeros(KernelList& list) {
  std::vector<bool> hidden(list.kernels.size());
  for (const std::vector<int>& writers : list.writers()) {
    if (!adds_to_zeros(writers, list)) continue;
    const std::span<const int> pieces = std::span(writers).subspan(1);
    if (!cover_exactly(pieces, list)) continue;
    hidden[writers[0]] = true;
    for (const int piece : pieces) list.kernels[piece].after.stores[0].request = Write::replace;
  }
  list.remove_kernels(hidden);
}

}  // namespace

void accumulate(KernelList& list) {
  widen_pieces(list);
  add_pieces_in_place(list);
  drop_hidden_zeros(list);
}

}  // namespace weft::detail
