#pragma once

#include <weft/runtime/ir/stage.h>

#include <unordered_set>

namespace weft::detail {

/// Chooses the order in memory of each map's result. It is row-major, unless the map reads what an
/// op has laid out in another order. So a channels-last layout lasts from one convolution to the
/// next.
class Layouts {
 public:
  /// An op has returned this view of a buffer of its own.
  void note_result(const View& view);
  /// `to` stands for `from`, and so has its order kept if that has.
  void pass_on(const View& from, const View& to) {
    if (laid_out_.contains(from.buffer)) note_result(to);
  }

  /// Rewrites a map's stage to loop in the order in which it should write, and only along axes
  /// where something varies. Returns the order of axes that leads back, unless it is unchanged.
  std::optional<std::vector<int>> arrange(Stage& stage) const;

 private:
  std::unordered_set<int> laid_out_;
};

}  // namespace weft::detail
