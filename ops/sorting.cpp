#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/op_context.h>
#include <weft/graph/term.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/sorting.h>
#include <weft/ops/transpose.h>

#include <algorithm>
#include <numeric>

namespace weft {

using namespace detail;

namespace {

constexpr double kWorkPerSortedElement = 100;

template <class T>
bool ranks_below(T a, T b) {
  return a < b || (a == a && b != b);
}

// f64 and i64 hold the values of every dtype.
Node as_keys(const Node& x) { return cast(x, is_float(x.dtype()) ? DType::f64 : DType::i64); }

// Leaves the positions of the first `count` elements in front. Ties go by position, which makes it
// stable without the memory that std::stable_sort takes.
template <class T>
void rank_elements(const RoutineTask& task) {
  const int64_t length = task.settings[0];
  const int64_t count = task.settings[1];
  const bool descending = task.settings[2] != 0;
  const T* const keys = task.operand<T>(0);
  const auto comes_first = [&](int64_t a, int64_t b) {
    if (ranks_below(keys[a], keys[b])) return !descending;
    if (ranks_below(keys[b], keys[a])) return descending;
    return a < b;
  };
  auto* const order = task.output<int64_t>(0);
  std::iota(order, order + length, 0);
  std::nth_element(order, order + count, order + length, comes_first);
  std::sort(order, order + count, comes_first);
}

/// The positions of the first elements along the last axis, in sorted order.
class Argsort final : public DescribedOp {
 public:
  Argsort(IntegerList count, bool descending) : count_(std::move(count)), descending_(descending) {}

  std::string name() const override { return "Argsort"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& shape = context.shape(0);
    const Interval k = count_.bounds(context).value().at(0);
    if (k.max < 0) fail("k cannot be {}", k.max);
    if (!shape.has_rank()) return {shape, DType::i64};
    if (k.min > shape[-1].max()) fail("k is {}, but the axis has {} elements", k.min, shape[-1]);
    return {with_length(shape, -1, to_dim(k)), DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const View& keys = context.input(0);
    const int last = keys.rank() - 1;
    const int64_t count = context.output_dims()[last];
    const HostRoutine routine{is_float(keys.dtype) ? rank_elements<double> : rank_elements<int64_t>,
                              {keys.dims[last], count, descending_ ? 1 : 0},
                              last,
                              kWorkPerSortedElement * keys.dims[last]};
    const View order =
        OpContext::of(context).routine(routine, {keys}, {{keys.dims, DType::i64}})[0];
    return order.slice(last, 0, count);
  }

  Description describe(const Node& node) const override {
    return described::Ranking{count_.sizes(node), descending_};
  }

 private:
  IntegerList count_;
  bool descending_;
};

Node first_in_order(const Node& x, int64_t axis, const Size& count, bool descending) {
  std::vector<Input> inputs{as_keys(moveaxis(x, axis, -1))};
  const IntegerList list(to_node(count), inputs);
  return moveaxis(make_node(std::make_shared<Argsort>(list, descending), inputs), -1, axis);
}

class Searchsorted final : public DescribedOp {
 public:
  explicit Searchsorted(bool right) : right_(right) {}

  std::string name() const override { return "Searchsorted"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const View& sorted = context.input(0);
    const View& x = context.input(1);
    const HostRoutine routine{is_float(x.dtype) ? search<double> : search<int64_t>,
                              {sorted.size(), x.size(), right_ ? 1 : 0},
                              0,
                              kWorkPerSortedElement * x.size(),
                              ceil_div(x.size(), kPiece)};
    return OpContext::of(context).routine(routine, {sorted, x}, {{x.dims, DType::i64}})[0];
  }

  Description describe(const Node& node) const override {
    const Node& sorted = node.inputs()[0];
    const Node x = expand_dims(node.inputs()[1], -1);
    const auto is_below = [](const Node& a, const Node& b) {
      return a < b || (!isnan(a) && isnan(b));
    };
    return described::As{reduce_sum(right_ ? !is_below(x, sorted) : is_below(sorted, x), -1)};
  }

 private:
  static constexpr int64_t kPiece = 1024;

  template <class T>
  static void search(const RoutineTask& task) {
    const T* const first = task.operand<T>(0);
    const T* const last = first + task.settings[0];
    const bool right = task.settings[2] != 0;
    const int64_t end = std::min(task.settings[1], (task.piece + 1) * kPiece);
    for (int64_t index = task.piece * kPiece; index < end; ++index) {
      const T key = task.operand<T>(1)[index];
      const auto lies_before = [&](T entry) {
        return right ? !ranks_below(key, entry) : ranks_below(entry, key);
      };
      task.output<int64_t>(0)[index] = std::partition_point(first, last, lies_before) - first;
    }
  }

  bool right_;
};

}  // namespace

Node sort(const Operand& x, int64_t axis, const SortOptions& options) {
  return call("sort", x.location,
              [&] { return take_along_axis(x, argsort(x, axis, options), axis); });
}

Node argsort(const Operand& x, int64_t axis, const SortOptions& options) {
  return call("argsort", x.location,
              [&] { return first_in_order(x, axis, dim(x, axis), options.descending); });
}

TopkResult topk(const Operand& x, const Size& k, const TopkOptions& options) {
  return call("topk", x.location, [&] {
    const Node indices = first_in_order(x, options.axis, k, options.largest);
    return TopkResult{take_along_axis(x, indices, options.axis), indices};
  });
}

Node searchsorted(const Operand& sorted, const Node& x, const SearchsortedOptions& options) {
  return call("searchsorted", sorted.location, [&] {
    require_same_dtype(sorted.dtype(), x.dtype());
    const Node entries = with_rank(sorted, 1, "the sorted values", "(length)");
    return make_node(std::make_shared<Searchsorted>(options.right), {as_keys(entries), as_keys(x)});
  });
}

}  // namespace weft
