#include <weft/ops/detail/einsum_order.h>
#include <weft/ops/detail/einsum_pairs.h>

namespace weft::detail {
namespace {

// Nothing if more than one is dynamic.
std::optional<LabelLengths> guessed_lengths(const std::map<int, Dim>& dims) {
  constexpr int64_t kLikelyBatch = 256;
  LabelLengths lengths;
  int dynamic_count = 0;
  for (const auto& [label, dim] : dims) {
    if (!dim.is_fixed()) ++dynamic_count;
    const int64_t likely = std::clamp(kLikelyBatch, dim.min(), dim.max());
    lengths[label] = static_cast<double>(std::max<int64_t>(likely, 1));
  }
  return dynamic_count <= 1 ? std::optional(lengths) : std::nullopt;
}

}  // namespace

std::optional<std::vector<EinsumPair>> as_pairs(const Equation& equation,
                                                const std::vector<Node>& operands) {
  std::vector<Labels> factors(operands.size());
  std::map<int, Dim> dims;
  int ellipsis_rank = 0;
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    const Shape& shape = operands[operand].shape();
    if (!shape.has_rank()) return std::nullopt;
    const Labels labels = equation.operands[operand].labels(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      factors[operand] = joined(factors[operand], {labels[axis]});
      Dim& dim = dims.emplace(labels[axis], 1).first->second;
      dim = broadcast_shapes(dim, shape[axis]).value_or(dim);
      ellipsis_rank = std::max(ellipsis_rank, -labels[axis]);
    }
  }
  const std::optional<LabelLengths> lengths = guessed_lengths(dims);
  if (!lengths) return std::nullopt;

  const Labels kept = equation.output.labels(equation.output.letter_count() + ellipsis_rank);
  std::vector<Subscripts> subscripts = equation.operands;
  std::vector<EinsumPair> pairs;
  for (const auto& [first, second, needed] : contraction_order(factors, *lengths, kept)) {
    if (std::ssize(needed) > Shape::kMaxRank) return std::nullopt;
    const Subscripts result = Subscripts::of(needed);
    pairs.push_back({first, second, {{subscripts[first], subscripts[second]}, result}});
    subscripts[first] = result;
  }
  pairs.back().equation.output = equation.output;
  return pairs;
}

}  // namespace weft::detail
