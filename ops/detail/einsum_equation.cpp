#include <weft/graph/format.h>
#include <weft/ops/detail/einsum_equation.h>

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

using Lengths = std::map<int, Dim>;

bool is_letter(char symbol) {
  return (symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z');
}

std::string describe(int label) {
  return label < 0 ? "an axis of '...'" : fmt::format("the label '{}'", static_cast<char>(label));
}

std::string implicit_output(std::string_view inputs) {
  std::map<char, size_t> counts;
  for (const char symbol : inputs) ++counts[symbol];
  std::string once;
  for (const auto& [symbol, count] : counts) {
    if (is_letter(symbol) && count == 1) once += symbol;
  }
  return inputs.find('.') != std::string_view::npos ? "..." + once : once;
}

// Within one operand, a length of 1 does not broadcast.
Lengths lengths_in(const Subscripts& subscripts, const Shape& shape, size_t operand) {
  if (!subscripts.fits(shape.rank())) {
    fail("the subscripts '{}' do not fit operand {}, which has the shape {}", subscripts.text(),
         operand, shape);
  }
  const Labels labels = subscripts.labels(shape.rank());
  Lengths lengths;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    Dim& length = lengths.emplace(labels[axis], shape[axis]).first->second;
    const std::optional<Dim> both = unify(length, shape[axis]);
    if (!both) {
      fail("{} is repeated in operand {}, of the shape {}, on axes of different lengths",
           describe(labels[axis]), operand, shape);
    }
    length = *both;
  }
  return lengths;
}

}  // namespace

Subscripts::Subscripts(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_letter(text[at])) {
      letters_ += text[at];
    } else if (text.substr(at, 3) == "..." && !has_ellipsis()) {
      ellipsis_at_ = letters_.size();
      at += 2;
    } else if (text[at] != ' ') {
      fail("the subscripts '{}' may hold only the letters a-z and A-Z, and one '...'", text);
    }
  }
}

Subscripts Subscripts::of(const Labels& labels) {
  std::string letters;
  for (const int label : labels) {
    if (label >= 0) letters += static_cast<char>(label);
  }
  return Subscripts(letters.size() < labels.size() ? "..." + letters : letters);
}

Labels Subscripts::labels(int rank) const {
  Labels all(letters_.begin(), letters_.end());
  for (int axis = 1; axis <= rank - letter_count(); ++axis) {
    all.insert(all.begin() + static_cast<int>(ellipsis_at_), -axis);
  }
  return all;
}

std::string Subscripts::text() const {
  return has_ellipsis() ? std::string(letters_).insert(ellipsis_at_, "...") : letters_;
}

Equation Equation::parse(std::string_view text, size_t operand_count) {
  const size_t arrow = text.find("->");
  const std::string_view inputs = text.substr(0, arrow);
  std::vector<Subscripts> operands;
  for (size_t start = 0; start <= inputs.size();) {
    const size_t end = std::min(inputs.find(',', start), inputs.size());
    operands.emplace_back(inputs.substr(start, end - start));
    start = end + 1;
  }
  if (operands.size() != operand_count) {
    fail("'{}' has subscripts for {} operands, but {} were given", text, operands.size(),
         operand_count);
  }
  const bool is_implicit = arrow == std::string_view::npos;
  const Subscripts output(is_implicit ? implicit_output(inputs) : text.substr(arrow + 2));
  for (const char letter : output.letters()) {
    if (std::ranges::count(output.letters(), letter) > 1) {
      fail("{} is repeated in the output of '{}'", describe(letter), text);
    }
    if (inputs.find(letter) == std::string_view::npos) {
      fail("{} is in the output of '{}', but in no operand", describe(letter), text);
    }
  }
  return {operands, output};
}

Shape Equation::output_shape(const ShapeContext& context) const {
  Lengths lengths;
  int ellipsis_rank = 0;
  bool knows_ellipsis = true;
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    const Subscripts& subscripts = operands[operand];
    Shape shape = context.shape(operand);
    if (!shape.has_rank()) {
      knows_ellipsis = knows_ellipsis && !subscripts.has_ellipsis();
      shape = std::vector(subscripts.letter_count(), Dim::dynamic());
    }
    for (const auto& [label, length] : lengths_in(subscripts, shape, operand)) {
      Dim& earlier = lengths.emplace(label, 1).first->second;
      const std::optional<Dim> both = broadcast_shapes(earlier, length);
      if (!both) {
        fail("{} has the length {} in operand {}, of the shape {}, but {} in an earlier one",
             describe(label), length, operand, shape, earlier);
      }
      earlier = *both;
      ellipsis_rank = std::max(ellipsis_rank, -label);
    }
  }
  if (ellipsis_rank > 0 && !output.has_ellipsis()) {
    fail("'...' stands for {} axes, so the output '{}' needs it too", ellipsis_rank, output.text());
  }
  if (!knows_ellipsis && output.has_ellipsis()) return Shape::unknown_rank();
  std::vector<Dim> dims;
  for (const int label : output.labels(output.letter_count() + ellipsis_rank)) {
    dims.push_back(lengths.at(label));
  }
  return dims;
}

}  // namespace weft::detail
