// Random values from Philox. A draw depends only on the executor's seed, the stream's name and
// counter, and the element's index. The counter is the variable `random.<stream>`, which only a
// function with updates advances. Several draws from one stream are independent.
#pragma once

#include <weft/ops/arguments.h>

#include <string>

namespace weft {

struct RandomOptions {
  DType dtype = DType::f32;
  std::string stream = "default";
};

/// In [0, 1).
Node random_uniform(const Sizes& shape, const RandomOptions& options = {},
                    SourceLocation location = SourceLocation::here());

/// With mean 0 and variance 1.
Node random_normal(const Sizes& shape, const RandomOptions& options = {},
                   SourceLocation location = SourceLocation::here());

struct RandintOptions {
  DType dtype = DType::i64;
  std::string stream = "default";
};

/// In [low, high), which holds at most 2^32 values.
Node randint(int64_t low, int64_t high, const Sizes& shape, const RandintOptions& options = {},
             SourceLocation location = SourceLocation::here());

struct DropoutOptions {
  bool training = true;  ///< Off, the result is `x`.
  std::string stream = "default";
};

/// Zeroes each element with probability `p`, and divides the others by `1 - p`.
Node dropout(const Operand& x, double p = 0.5, const DropoutOptions& options = {});

}  // namespace weft
