// The Runge-Kutta pair of orders 5 and 4 by Dormand and Prince, with Shampine's interpolant. Times
// and step sizes are f64 scalars, whatever the state's dtype.
#pragma once

#include <weft/solvers/odeint.h>

namespace weft::detail {

/// One step, as far as the solution within it needs.
struct OdeStep {
  Node time;  ///< At its start.
  Node size;
  Node start;
  Node change;
  Node first_slope;
  Node last_slope;
  Node bulge;  ///< What a cubic through both ends lacks, to be of fourth order.

  /// The solution at `when`.
  Node at(const Node& when) const;
};

struct OdeTrial {
  OdeStep step;
  Node error;  ///< An estimate, for each element.
};

OdeTrial try_step(const OdeFunction& slope, const Node& time, const Node& size, const Node& start,
                  const Node& first_slope);

}  // namespace weft::detail
