#pragma once

#include <random>

namespace weft::detail {

/// Random numbers that are the same with every standard library, which fixes the output of its
/// engines but not that of its distributions.
class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}

  /// In [0, 1).
  double uniform();
  double normal();

 private:
  double normal_tail();

  std::mt19937_64 engine_;
};

}  // namespace weft::detail
