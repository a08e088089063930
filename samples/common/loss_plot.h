#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace samples {

struct LossPoint {
  int64_t step = 0;
  double loss = 0;
};

/// An SVG picture of finite losses, on a logarithmic axis if they span a factor of ten or more.
std::string loss_plot(const std::vector<LossPoint>& curve, const std::string& title,
                      const std::string& subtitle);

}  // namespace samples
