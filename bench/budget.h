#pragma once

namespace bench {

/// Trains a deep residual network with all the arena that it wants and with a third of that, and
/// prints the arena, the arithmetic and the time of each.
void print_budget();

}  // namespace bench
