#pragma once

#include "cuda/scenarios.h"

namespace weft {

inline const Scenarios& all_scenarios() {
  static const Scenarios kAll = [] {
    Scenarios all;
    for (const auto table :
         {op_scenarios, kernel_scenarios, library_scenarios, loop_scenarios, model_scenarios}) {
      std::ranges::move(table(), std::back_inserter(all));
    }
    return all;
  }();
  return kAll;
}

inline void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

/// Returns what the scenario gave on `device`.
inline Tensors expect_same_as_on_the_cpu(const Scenario& scenario, const Device& device) {
  const Tensors expected = scenario.run({});
  Tensors actual = scenario.run({.device = device});
  EXPECT_EQ(actual.size(), expected.size());
  for (size_t index = 0; index < std::min(actual.size(), expected.size()); ++index) {
    EXPECT_EQ(actual[index].dtype(), expected[index].dtype());
    EXPECT_TRUE(is_float(expected[index].dtype())
                    ? is_near(actual[index], expected[index], scenario.tolerance)
                    : has_same_bits(actual[index], expected[index]))
        << "result " << index;
  }
  return actual;
}

}  // namespace weft
