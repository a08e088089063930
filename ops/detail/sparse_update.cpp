#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/cast_op.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/selection.h>
#include <weft/ops/detail/sparse_update.h>

#include <limits>
#include <unordered_set>

namespace weft::detail {
namespace {

// The scatters of whole rows, along one axis, of which `change` is the sum. None if it is more.
Nodes row_scatters_in(const Node& change) {
  const Shape& shape = change.shape();
  const auto axis_of = [&](const Node& scatter) {
    return normalize_axis(scatter_selection(scatter)->axis, shape);
  };
  Nodes scatters;
  std::unordered_set<Node> seen;
  Nodes pending{change};
  while (!pending.empty()) {
    const Node node = std::move(pending.back());
    pending.pop_back();
    const bool is_alike = node.shape() == shape && arithmetic_dtype(node.dtype()) == change.dtype();
    // A term that is used again and again would double the list each time.
    if (!is_alike || !seen.insert(node).second) return {};
    if (is_sum(node) || is_cast(node)) {
      pending.insert(pending.end(), node.inputs().rbegin(), node.inputs().rend());
      continue;
    }
    const Selection* selection = scatter_selection(node);
    if (selection == nullptr || selection->along_axis) return {};
    scatters.push_back(node);
    if (axis_of(node) != axis_of(scatters[0])) return {};
  }
  return scatters;
}

// One index for each element of as many rows of `table` as there are `indices`.
View across_rows(const View& indices, const View& table) {
  Extents column(table.rank(), 1);
  Extents dims = table.dims;
  column[0] = dims[0] = indices.size();
  return indices.reshape(column)->broadcast_to(dims);
}

// For each of `rows`, which lie in `[0, length)`, the last place in the list that names that row.
View last_places(ComputeContext& context, const View& rows, int64_t length) {
  // Up to here, comparing all pairs is cheaper than a note for each row of a large table.
  constexpr int64_t kMostCompared = 512;
  const int64_t count = rows.size();
  const bool is_narrow = count <= std::numeric_limits<int32_t>::max();
  const View places = context.iota(count, is_narrow ? DType::i32 : DType::i64);
  View last;
  if (count <= kMostCompared) {
    const Expr matches = where(Expr(*rows.reshape({count, 1})) == rows, places, 0);
    last = *context.reduce(Reducer::max, {count, count}, matches, {false, true}).reshape({count});
  } else {
    // Only the notes that were just written are read, so the others need no clearing.
    const View notes = context.allocate({length}, places.dtype);
    context.scatter(notes, rows, places, 0, Write::replace);
    last = context.gather(notes, rows, 0);
  }
  return context.map({count}, Expr(last).cast(DType::i64));
}

/// Its inputs are the same value as a dense formula, which is there for its derivatives, the table,
/// the scale, and then the updates and the indices of each scatter.
class SubtractRows final : public Op {
 public:
  explicit SubtractRows(std::vector<Selection> selections) : selections_(std::move(selections)) {}

  std::string name() const override { return "SubtractRows"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(kTable), context.dtype(kTable)};
  }

  View compute(ComputeContext& context) const override {
    const View& whole = context.input(kTable);
    if (whole.size() == 0) return whole;
    const int axis = normalize_axis(selections_[0].axis, whole.dims);
    const View table = whole.move_axis(axis, 0);
    const Expr scale = context.input(kScale);
    const View rows = all_rows(context, table.dims[0]);
    if (rows.size() == 0) return whole;
    // With so many rows, one pass over the table is the shorter way.
    if (rows.size() >= table.dims[0] / 4) {
      const View sums = added_up(context, axis, rows, table.dims[0]);
      return context.map(Expr(whole) - scale * sums.move_axis(0, axis));
    }

    // The updates of a row add up before they meet it, or else each small one would round away.
    const View places = last_places(context, rows, table.dims[0]);
    const View sums = added_up(context, axis, places, rows.size());
    const View totals = context.gather(sums, across_rows(places, table), 0);
    const View picks = across_rows(rows, table);
    const Expr stepped = Expr(context.gather(table, picks, 0)) - scale * totals;
    const View new_rows = context.map(picks.dims, stepped.cast(table.dtype));
    View result = context.allocate(whole.dims, whole.dtype);
    context.store(result, whole, Write::replace);
    context.scatter(result.move_axis(axis, 0), picks, new_rows, 0, Write::replace);
    return result;
  }

  Nodes gradient(const GradientContext& context) const override { return {context.grad()}; }

 private:
  static constexpr size_t kTable = 1;
  static constexpr size_t kScale = 2;
  static size_t updates_of(size_t scatter) { return 3 + 2 * scatter; }
  static size_t indices_of(size_t scatter) { return 4 + 2 * scatter; }

  // The indices of one scatter after those of another.
  View all_rows(ComputeContext& context, int64_t length) const {
    std::vector<View> parts;
    int64_t count = 0;
    for (size_t scatter = 0; scatter < selections_.size(); ++scatter) {
      const View& indices = context.input(indices_of(scatter));
      const View positions = selections_[scatter].positions(context, length, indices);
      parts.push_back(*positions.reshape({indices.size()}));
      count += indices.size();
    }
    if (parts.size() == 1) return parts[0];
    View rows = context.allocate({count}, DType::i64);
    int64_t start = 0;
    for (const View& part : parts) {
      context.store(rows.slice(0, start, part.size()), part, Write::replace);
      start += part.size();
    }
    return rows;
  }

  // `length` rows, along the first axis, with each update added to the one that `places` names.
  View added_up(ComputeContext& context, int axis, const View& places, int64_t length) const {
    const View& whole = context.input(kTable);
    Extents dims = whole.move_axis(axis, 0).dims;
    dims[0] = length;
    View sums = context.allocate(dims, arithmetic_dtype(whole.dtype));
    context.store(sums, 0, Write::replace);
    int64_t start = 0;
    for (size_t scatter = 0; scatter < selections_.size(); ++scatter) {
      const TensorType& indices = context.types().type(indices_of(scatter));
      const Extents picked = selections_[scatter].shape(whole.dims, indices).extents();
      const View wide =
          context.map(picked, Expr(context.input(updates_of(scatter))).cast(sums.dtype));
      const int64_t count = indices.shape.element_count().value();
      const View updates = context.reshape(wide, with_length(whole.dims, axis, count).extents());
      context.scatter(sums, across_rows(places.slice(0, start, count), sums),
                      updates.move_axis(axis, 0), 0, Write::add);
      start += count;
    }
    return sums;
  }

  std::vector<Selection> selections_;
};

}  // namespace

Node subtract_scaled(const Node& table, const Node& scale, const Node& change) {
  Node dense = in_arithmetic_dtype(table, [&](const Node& wide) { return wide - scale * change; });
  if (!table.shape().is_fixed() || change.shape() != table.shape()) return dense;
  std::vector<Input> inputs{{dense, Use::gradient_only}, table, scale};
  std::vector<Selection> selections;
  for (const Node& scatter : row_scatters_in(change)) {
    inputs.insert(inputs.end(), scatter.inputs().begin(), scatter.inputs().begin() + 2);
    selections.push_back(*scatter_selection(scatter));
  }
  if (selections.empty()) return dense;
  return make_node(std::make_shared<SubtractRows>(std::move(selections)), inputs);
}

}  // namespace weft::detail
