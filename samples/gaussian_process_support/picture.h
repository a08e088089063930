// An SVG picture of data points, and of a fitted curve within its band.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "common/svg.h"

namespace regression {

struct Fit {
  std::vector<double> x;  ///< Rising.
  std::vector<double> mean;
  std::vector<double> low;
  std::vector<double> high;
};

inline std::string picture(const std::vector<double>& x, const std::vector<double>& y,
                           const Fit& fit) {
  using samples::svg::text;
  const samples::svg::Frame frame{84, 24, 850, 390};
  const double bottom = std::min(std::ranges::min(y), std::ranges::min(fit.low));
  const double top = std::max(std::ranges::max(y), std::ranges::max(fit.high));
  const auto across = [&](double value) {
    return frame.across((value - fit.x.front()) / (fit.x.back() - fit.x.front()));
  };
  const auto up = [&](double value) { return frame.up((value - bottom) / (top - bottom)); };
  const auto point = [&](size_t at, const std::vector<double>& curve) {
    return fmt::format("{:.1f},{:.1f} ", across(fit.x[at]), up(curve[at]));
  };

  std::string band;
  std::string line;
  for (size_t at = 0; at < fit.x.size(); ++at) {
    band += point(at, fit.high);
    line += point(at, fit.mean);
  }
  for (size_t at = fit.x.size(); at-- > 0;) band += point(at, fit.low);
  std::string svg = fmt::format("<polygon fill='#f3d4d6' points='{}'/>\n", band);
  for (size_t at = 0; at < x.size(); ++at)
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2' fill='#444'/>\n", across(x[at]),
                       up(y[at]));
  svg +=
      fmt::format("<polyline fill='none' stroke='#b02028' stroke-width='2' points='{}'/>\n", line);
  svg += samples::svg::box(frame, "fill='none' stroke='#444'");
  for (const double share : {0.0, 0.5, 1.0}) {
    svg += text(frame.across(share), frame.up(0) + 16, "middle",
                fmt::format("{:.4g}", std::lerp(fit.x.front(), fit.x.back(), share)));
    svg += text(frame.left - 6, frame.up(share) + 4, "end",
                fmt::format("{:.4g}", std::lerp(bottom, top, share)));
  }
  svg += text(509, 460, "middle", "Dots: the data. Red: the mean, within two standard deviations.");
  return samples::svg::document(960, 480, svg);
}

}  // namespace regression
