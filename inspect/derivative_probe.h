#pragma once

#include <weft/inspect/check_gradients.h>
#include <weft/inspect/wide_graph.h>

namespace weft::detail {

struct ProbeSettings {
  double tolerance;
  double step;
  double rounding;  ///< The relative error of a computed value.
  int64_t max_elementwise;
  int directions;
  uint64_t seed;
};

/// Values in [-1.5, -0.5] and [0.5, 1.5]: none is so small that it hides an element.
std::vector<double> random_weights(int64_t count, uint64_t seed);

/// Compares the derivative of one node by another, from the rules, with finite differences. Both
/// sides are a number: a random mix of the elements of `of`, along a direction of those of `by`.
class DerivativeProbe {
 public:
  DerivativeProbe(WideGraph& graph, const Node& of, const Node& by, const ProbeSettings& settings);

  /// Stops at the first element or direction that differs, and returns whether there was one.
  bool finds_mismatch();
  /// After that, the same narrowed down to one element on each side.
  GradientMismatch mismatch();

  int64_t compared = 0;
  int64_t moved = 0;
  int64_t skipped = 0;

 private:
  using Values = std::vector<double>;
  enum class Verdict : uint8_t { agree, differ, unsteady };

  /// The elements that take part, with weights from `seed`.
  struct Part {
    int64_t begin;
    int64_t end;
    uint64_t seed;
  };
  struct Comparison {
    Verdict verdict = Verdict::unsteady;
    double analytic = 0;
    double numeric = 0;
    bool is_moved = false;
  };
  /// The given point or one next to it, and what the rules say there for the current mix.
  struct Point {
    Tensor offset;
    Values value;
    Values gradient;
    double typical_slope = 0;
    double magnitude = 0;
  };

  void set_mix(const Part& part);
  const std::optional<Point>& point(size_t index);
  Comparison compare(const Part& direction);
  Comparison compare_at(const Point& point, const Part& direction, bool is_moved) const;
  Values value_at(const Tensor& offset) const;

  Node of_;
  Node by_;
  ProbeSettings settings_;
  Function value_;
  Function gradient_;
  Tensor base_value_;
  Shape by_shape_;
  Values scales_;  // Of the steps: 1, or an element's size if that is more.
  Part mix_part_{};
  Tensor mix_;
  std::vector<std::optional<Point>> points_;
  Part failed_direction_{};
  Comparison failure_;
};

}  // namespace weft::detail
