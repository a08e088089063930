// An SVG picture of a pendulum's true and learned paths: in the phase plane, and over time.
#pragma once

#include <weft/weft.h>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "common/svg.h"

namespace pendulum {
namespace drawing {

using samples::svg::box;
using samples::svg::Frame;
using samples::svg::text;

/// One coordinate of both paths, and the range in which it is shown.
struct Axis {
  const char* name;
  double low;
  double high;
  std::vector<float> truth;
  std::vector<float> learned;

  /// A path that strays runs along the frame.
  double share(double value) const { return std::clamp((value - low) / (high - low), 0.0, 1.0); }
};

inline std::vector<float> column(const weft::Tensor& path, int64_t index) {
  std::vector<float> values(path.size(0));
  for (int64_t row = 0; row < path.size(0); ++row)
    values[row] = path.data<float>()[row * path.size(1) + index];
  return values;
}

inline std::string panel(const Frame& frame, const Axis& x, const Axis& y) {
  const auto curve = [&](const std::vector<float>& xs, const std::vector<float>& ys,
                         const char* paint) {
    std::string points;
    for (size_t at = 0; at < xs.size(); ++at) {
      points +=
          fmt::format("{:.1f},{:.1f} ", frame.across(x.share(xs[at])), frame.up(y.share(ys[at])));
    }
    return fmt::format("<polyline fill='none' {} points='{}'/>\n", paint, points);
  };
  std::string svg = curve(x.truth, y.truth, "stroke='#bbb' stroke-width='5'");
  svg += curve(x.learned, y.learned, "stroke='#b02028' stroke-width='1.5'");
  svg += box(frame, "fill='none' stroke='#444'");
  for (const double share : {0.0, 0.5, 1.0}) {
    const auto tick = [&](const Axis& axis) {
      return fmt::format("{:g}", std::lerp(axis.low, axis.high, share));
    };
    svg += text(frame.across(share), frame.up(0) + 16, "middle", tick(x));
    svg += text(frame.left - 6, frame.up(share) + 4, "end", tick(y));
  }
  return svg + text(frame.across(0.5), frame.up(0) + 32, "middle", x.name) +
         text(frame.left - 22, frame.up(0.5) + 4, "end", y.name);
}

}  // namespace drawing

/// Both paths have an angle and a velocity for each of `times`.
inline std::string picture(const weft::Tensor& times, const weft::Tensor& truth,
                           const weft::Tensor& learned) {
  using namespace drawing;
  const std::vector<float> moments(times.data<float>().begin(), times.data<float>().end());
  const Axis time{"time", moments.front(), moments.back(), moments, moments};
  const Axis angle{"angle", -3, 3, column(truth, 0), column(learned, 0)};
  const Axis velocity{"velocity", -2, 2, column(truth, 1), column(learned, 1)};

  std::string svg = panel({84, 24, 380, 380}, angle, velocity);
  svg += panel({570, 24, 366, 165}, time, angle);
  svg += panel({570, 239, 366, 165}, time, velocity);
  svg += text(480, 466, "middle", "Wide grey: the pendulum. Thin red: the network.");
  return samples::svg::document(960, 480, svg);
}

}  // namespace pendulum
