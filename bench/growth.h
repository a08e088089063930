#pragma once

namespace bench {

/// Times jobs at two sizes, of which the second is ten times the first, and prints each ratio.
void print_growth();

}  // namespace bench
