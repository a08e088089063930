#pragma once

#include <weft/ops/detail/window.h>

namespace weft::detail {

/// Cuts all pairs of a window and a tap into a few rounds. Within one, no two pairs land on the
/// same element, so a single kernel can add them all into the image.
class WindowRounds {
 public:
  /// `counts` are the numbers of windows.
  WindowRounds(const Window& window, const Extents& counts);

  int64_t count() const;
  /// One round's part of a view whose axes from `first_axis` on run over the windows, or the taps.
  View windows_in(int64_t round, const View& view, int first_axis) const;
  View taps_in(int64_t round, const View& view, int first_axis) const;

 private:
  /// Along each axis, either the taps or the windows take turns.
  enum class Side : uint8_t { taps, windows };
  struct Cut {
    int64_t rounds() const;

    Side side;
    int64_t length;
    int64_t together;
  };

  View part_of(View view, int64_t round, Side side, int first_axis) const;

  std::vector<Cut> cuts_;
};

}  // namespace weft::detail
