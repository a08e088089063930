#pragma once

#include <weft/graph/op.h>
#include <weft/ops/detail/einsum_labels.h>

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// What an equation says of one operand, or of the output.
class Subscripts {
 public:
  explicit Subscripts(std::string_view text);
  /// With the axes of an ellipsis, if there are any, before the letters.
  static Subscripts of(const Labels& labels);

  const std::string& letters() const { return letters_; }
  bool has_ellipsis() const { return ellipsis_at_ != std::string::npos; }
  int letter_count() const { return static_cast<int>(letters_.size()); }
  bool fits(int rank) const {
    return has_ellipsis() ? rank >= letter_count() : rank == letter_count();
  }
  /// For a rank that fits.
  Labels labels(int rank) const;
  std::string text() const;

 private:
  std::string letters_;
  size_t ellipsis_at_ = std::string::npos;
};

struct Equation {
  static Equation parse(std::string_view text, size_t operand_count);

  /// Throws unless the operands, which are the context's inputs, fit.
  Shape output_shape(const ShapeContext& context) const;

  std::vector<Subscripts> operands;
  Subscripts output;
};

}  // namespace weft::detail
