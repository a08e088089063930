#include <weft/graph/product_dims.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/product/matmul_strategy.h>
#include <weft/runtime/cpu/strands.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kLeastStrandSteps = 8;
constexpr int64_t kLeastResultsPerStep = 256;
// Each strand reads all weights in each step. They must stay in L2, or else serve many rows.
constexpr int64_t kCachedWeightBytes = 512 << 10;
constexpr int64_t kLeastRowsForCachedWeights = 4;
constexpr int64_t kLeastRowsForOtherWeights = 32;

/// Cuts each kernel along its first axis of more than one index, and sees whether each strand then
/// keeps to its own elements of all buffers that are written.
class StrandCutter {
 public:
  StrandCutter(const KernelList& body, int64_t strands)
      : body_(body), strands_(strands), writers_(body.writers()), shares_(body.buffers.size()) {}

  std::optional<KernelList> strand(int64_t index) {
    index_ = index;
    results_ = weight_bytes_ = 0;
    KernelList list = body_;
    for (Kernel& kernel : list.kernels) {
      if (!cut(kernel)) return std::nullopt;
    }
    const int64_t least_rows = weight_bytes_ <= kCachedWeightBytes ? kLeastRowsForCachedWeights
                                                                   : kLeastRowsForOtherWeights;
    if (results_ < kLeastResultsPerStep || fewest_rows_ < least_rows) return std::nullopt;
    return list;
  }

 private:
  // A reduction is left whole, since the order of its additions follows all of its shape.
  bool cut(Kernel& kernel) {
    if (!kernel.is<Map>() && !kernel.is<Matmul>()) return false;
    Extents& dims = kernel.after.dims;
    const auto first = std::ranges::find_if(dims, [](int64_t length) { return length > 1; });
    if (first == dims.end() || *first % strands_ != 0) return false;
    const int axis = static_cast<int>(first - dims.begin());
    if (kernel.is<Matmul>() && !cut_factors(kernel, axis)) return false;
    *first /= strands_;
    results_ += element_count(dims);
    return std::ranges::all_of(views_of(kernel.after),
                               [&](View* view) { return cut(*view, axis); });
  }

  bool cut_factors(Kernel& kernel, int axis) {
    View& a = kernel.operands[0];
    View& b = kernel.operands[1];
    const int depth_axes = std::get<Matmul>(kernel.core).depth_axes;
    const Extents whole = product_dims(a, b, depth_axes);
    const int row_axis = static_cast<int>(whole.size()) - 2;
    if (a.rank() != b.rank() || whole != kernel.after.dims || axis > row_axis) return false;
    if (!cut(a, axis) || (axis < row_axis && !cut(b, axis))) return false;
    if (axis == row_axis) {
      if (!writers_[b.buffer].empty()) return false;
      weight_bytes_ += b.size() * size_of(b.dtype);
      fewest_rows_ = std::min(fewest_rows_, a.dims[axis]);
    }
    const int64_t depth = element_count({a.dims.begin() + row_axis + 1, a.dims.end()});
    return count_parts(whole, depth) == count_parts(product_dims(a, b, depth_axes), depth);
  }

  bool cut(View& view, int axis) {
    const int64_t length = view.dims[axis] / strands_;
    const bool is_safe = writers_[view.buffer].empty() ||
                         keeps_to_share(view.slice(axis, 0, length), length * view.strides[axis]);
    view = view.slice(axis, index_ * length, length);
    return is_safe;
  }

  // A buffer is dealt out to the strands in turn, `share` elements at a time.
  bool keeps_to_share(View of_first_strand, int64_t share) {
    int64_t& known = shares_[of_first_strand.buffer];
    if (share <= 0 || (known != 0 && known != share)) return false;
    known = share;
    const int64_t round = share * strands_;
    for (int64_t& stride : of_first_strand.strides) {
      if (stride % round == 0) stride = 0;
    }
    const auto [lowest, highest] = reach_of(of_first_strand);
    return lowest % round + (highest - lowest) < share;
  }

  const KernelList& body_;
  const int64_t strands_;
  const std::vector<std::vector<int>> writers_;
  std::vector<int64_t> shares_;  // Per buffer, or 0 if none is known yet.
  int64_t index_ = 0;
  int64_t results_ = 0;
  int64_t weight_bytes_ = 0;
  int64_t fewest_rows_ = kLeastRowsForOtherWeights;
};

}  // namespace

std::vector<KernelList> strands_of(const Loop& loop, int threads) {
  const bool is_long = loop.steps >= kLeastStrandSteps && loop.ending != Ending::when_flag_falls;
  // With fewer strands, the threads would do better to share each kernel.
  for (int count = threads; is_long && count > 1 && 2 * count > threads; --count) {
    StrandCutter cutter(*loop.body, count);
    std::vector<KernelList> strands;
    while (std::optional<KernelList> next = cutter.strand(std::ssize(strands))) {
      strands.push_back(std::move(*next));
      if (std::ssize(strands) == count) return strands;
    }
  }
  return {*loop.body};
}

}  // namespace weft::detail::cpu
