// Initializers. Their values depend on the seed and the name alone, not on the back end.
#pragma once

#include <weft/graph/leaves.h>

namespace weft::init {

Initializer constant(double value);
Initializer zeros();
Initializer ones();
Initializer uniform(double low, double high);
Initializer normal(double mean = 0, double stddev = 1);

// These scale with the fans of PyTorch's weight layout, (out, in, ...).
Initializer xavier_uniform(double gain = 1);
Initializer xavier_normal(double gain = 1);
/// For relu.
Initializer kaiming_uniform();
Initializer kaiming_normal();

}  // namespace weft::init
