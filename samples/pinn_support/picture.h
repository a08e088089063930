// An SVG picture of a solution on the grid, of its error, and of three moments in time.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>

#include "common/svg.h"
#include "pinn_support/exact_solution.h"

namespace burgers {
namespace drawing {

using samples::svg::box;
using samples::svg::Frame;
using samples::svg::text;

using Field = std::span<const float>;

/// The colours on each side of white.
constexpr int kShades = 24;

/// The horizontal axis runs from `first` to 1, and the vertical one from -1 to 1.
inline std::string axes(const Frame& frame, const std::string& title, const char* horizontal,
                        double first, const char* vertical) {
  std::string svg = box(frame, "fill='none' stroke='#444'");
  for (const double share : {0.0, 0.5, 1.0}) {
    const double tick = std::lerp(first, 1.0, share);
    svg += text(frame.across(share), frame.up(0) + 16, "middle", fmt::format("{:g}", tick));
    svg += text(frame.left - 6, frame.up(share) + 4, "end", fmt::format("{:g}", 2 * share - 1));
  }
  return svg + text(frame.across(0.5), frame.top - 8, "middle", title) +
         text(frame.across(0.5), frame.up(0) + 32, "middle", horizontal) +
         text(frame.left - 26, frame.up(0.5) + 4, "end", vertical);
}

/// From blue at `-kShades` through white to red.
inline std::string fill(int shade) {
  const auto [red, green, blue] = shade < 0 ? std::array{24, 80, 160} : std::array{176, 32, 40};
  const auto mixed = [&](int full) { return 255 + (full - 255) * std::abs(shade) / kShades; };
  return fmt::format("fill='#{:02x}{:02x}{:02x}'", mixed(red), mixed(green), mixed(blue));
}

inline std::string colour_bar(const Frame& frame, double limit) {
  std::string svg;
  const double height = frame.height / (2 * kShades + 1);
  for (int shade = kShades; shade >= -kShades; --shade) {
    const double top = frame.top + (kShades - shade) * height;
    svg += box({frame.left, top, frame.width, frame.up(0) - top}, fill(shade));
  }
  for (const double share : {0.0, 0.5, 1.0}) {
    svg += text(frame.across(1) + 6, frame.up(share) + 4, "start",
                fmt::format("{:.2g}", (2 * share - 1) * limit));
  }
  return svg + box(frame, "fill='none' stroke='#444'");
}

/// One path for each shade, made of the runs of cells that have it, keeps the file small.
inline std::string heat_map(const Frame& frame, const std::string& title, Field field) {
  float limit = 1e-9F;
  for (const float value : field) limit = std::max(limit, std::abs(value));
  std::map<int, std::string> paths;
  for (int time = 0; time < Grid::kTimes; ++time) {
    const auto shade_at = [&](int place) {
      return static_cast<int>(std::lround(field[time * Grid::kPlaces + place] / limit * kShades));
    };
    for (int start = 0, end = 0; start < Grid::kPlaces; start = end) {
      while (end < Grid::kPlaces && shade_at(end) == shade_at(start)) ++end;
      paths[shade_at(start)] += fmt::format("M{} {}h1V{}h-1z", time, start, end);
    }
  }
  std::string svg = fmt::format(
      "<g shape-rendering='crispEdges' transform='translate({} {}) scale({:.5f} {:.5f})'>\n",
      frame.left, frame.up(0), frame.width / Grid::kTimes, -frame.height / Grid::kPlaces);
  for (const auto& [shade, path] : paths)
    svg += fmt::format("<path {} d='{}'/>\n", fill(shade), path);
  return svg + "</g>\n" + axes(frame, title, "t", 0, "x") +
         colour_bar({frame.across(1) + 14, frame.top, 14, frame.height}, limit);
}

inline std::string curve(const Frame& frame, Field field, int time, const char* paint) {
  std::string points;
  for (int place = 0; place < Grid::kPlaces; ++place) {
    points += fmt::format("{:.1f},{:.1f} ", frame.across(place / (Grid::kPlaces - 1.0)),
                          frame.up((field[time * Grid::kPlaces + place] + 1) / 2));
  }
  return fmt::format("<polyline fill='none' {} points='{}'/>\n", paint, points);
}

}  // namespace drawing

/// `solution` has a value for each point of `grid`.
inline std::string picture(const Grid& grid, const weft::Tensor& solution) {
  using namespace drawing;
  const Field u = solution.data<float>();
  const Field exact = grid.exact.data<float>();
  std::vector<float> error(u.size());
  std::ranges::transform(u, exact, error.begin(), std::minus());

  std::string svg = heat_map({60, 36, 330, 300}, "The network's u(x, t)", u);
  svg += heat_map({540, 36, 330, 300}, "Its error against the exact solution", error);
  for (const int quarter : {1, 2, 3}) {
    const Frame frame{300.0 * quarter - 240, 410, 238, 180};
    const int time = quarter * (Grid::kTimes - 1) / 4;
    svg += curve(frame, exact, time, "stroke='#bbb' stroke-width='5'");
    svg += curve(frame, u, time, "stroke='#b02028' stroke-width='1.5'");
    svg += axes(frame, fmt::format("t = {:g}", quarter / 4.0), "x", -1, "u");
  }
  svg += text(480, 648, "middle", "Wide grey: exact. Thin red: the network.");
  return samples::svg::document(960, 660, svg);
}

}  // namespace burgers
