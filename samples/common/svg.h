// The elements that the samples' pictures are made of.
#pragma once

#include <fmt/format.h>

#include <string>

namespace samples::svg {

/// A rectangle of the picture, and the places in it at shares of its width and its height.
struct Frame {
  double left;
  double top;
  double width;
  double height;

  double across(double share) const { return left + share * width; }
  double up(double share) const { return top + (1 - share) * height; }
};

inline std::string text(double x, double y, const char* anchor, const std::string& words) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     words);
}

inline std::string box(const Frame& frame, const std::string& paint) {
  return fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' {}/>\n",
                     frame.left, frame.top, frame.width, frame.height, paint);
}

/// A whole file, with `elements` on a white ground.
inline std::string document(double width, double height, const std::string& elements) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:g}' height='{1:g}' "
      "viewBox='0 0 {0:g} {1:g}' font-family='sans-serif' font-size='13'>\n{2}{3}</svg>\n",
      width, height, box({0, 0, width, height}, "fill='white'"), elements);
}

}  // namespace samples::svg
