#include "common/loss_plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/xml_text.h"

namespace samples {
namespace {

constexpr double kWidth = 800;
constexpr double kHeight = 480;
// The edges of the area that the curve is drawn in.
constexpr double kLeft = 80;
constexpr double kRight = 760;
constexpr double kTop = 70;
constexpr double kBottom = 425;

// It runs from its first tick to its last.
struct Axis {
  std::vector<double> ticks;
  bool is_logarithmic = false;

  double place(double value, double from, double to) const {
    const auto scaled = [&](double x) { return is_logarithmic ? std::log(x) : x; };
    const double low = scaled(ticks.front());
    return from + (to - from) * (scaled(value) - low) / (scaled(ticks.back()) - low);
  }
};

Axis linear_axis(double low, double high, double least_gap) {
  const double rough = std::max((high - low) / 8, least_gap);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double ratio = rough / power;
  const double gap = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  Axis axis;
  for (double count = std::floor(low / gap); axis.ticks.size() < 2 || axis.ticks.back() < high;
       ++count) {
    axis.ticks.push_back(count * gap);
  }
  return axis;
}

Axis loss_axis(double low, double high) {
  if (low <= 0 || high < 10 * low) {
    return linear_axis(low, high, 1e-3 * std::max({std::abs(low), std::abs(high), 1e-30}));
  }
  Axis axis = linear_axis(std::log10(low), std::log10(high), 1);
  for (double& tick : axis.ticks) tick = std::pow(10, tick);
  axis.is_logarithmic = true;
  return axis;
}

std::string label(double x, double y, const std::string& anchor, int size, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="{}">{}</text>)"
                     "\n",
                     x, y, anchor, size, xml_text(text));
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#ddd"/>)"
                     "\n",
                     x1, y1, x2, y2);
}

std::string chart(const std::vector<LossPoint>& curve) {
  const auto [least, most] = std::ranges::minmax(curve, {}, &LossPoint::loss);
  const Axis steps = linear_axis(0, static_cast<double>(curve.back().step), 1);
  const Axis losses = loss_axis(least.loss, most.loss);
  std::string svg;
  for (const double tick : steps.ticks) {
    const double x = steps.place(tick, kLeft, kRight);
    svg += grid_line(x, kTop, x, kBottom);
    svg += label(x, kBottom + 18, "middle", 12, fmt::format("{:.0f}", tick));
  }
  for (const double tick : losses.ticks) {
    const double y = losses.place(tick, kBottom, kTop);
    svg += grid_line(kLeft, y, kRight, y);
    svg += label(kLeft - 8, y + 4, "end", 12, fmt::format("{:.5g}", tick));
  }
  svg += R"(<polyline fill="none" stroke="#1f66b4" stroke-width="1.5" points=")";
  for (const auto& [step, loss] : curve) {
    svg += fmt::format("{:.1f},{:.1f} ", steps.place(static_cast<double>(step), kLeft, kRight),
                       losses.place(loss, kBottom, kTop));
  }
  return svg + "\"/>\n";
}

}  // namespace

std::string loss_plot(const std::vector<LossPoint>& curve, const std::string& title,
                      const std::string& subtitle) {
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif"><rect width="{0}" height="{1}" fill="white"/>)"
      "\n",
      kWidth, kHeight);
  svg += label(kLeft, 28, "start", 16, title);
  svg += label(kLeft, 48, "start", 11, subtitle);
  svg += label((kLeft + kRight) / 2, kBottom + 42, "middle", 13, "step");
  svg += R"svg(<g transform="rotate(-90)">)svg";
  svg += label(-(kTop + kBottom) / 2, 22, "middle", 13, "training loss") + "</g>\n";
  if (!curve.empty()) svg += chart(curve);
  return svg + "</svg>\n";
}

}  // namespace samples
