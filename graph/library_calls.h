// Work that a back end may take whole. An op offers it first, and if it is refused, issues the
// usual kernels instead. So nothing but a back end that wants one needs to know it.
#pragma once

#include <variant>

namespace weft::detail::library {

/// Views: q, k, v and the mask, all with the same leading axes.
/// Results: the output, with its queries on `stored_axis_of_queries`; and (..., 2, queries), which
/// has the highest score of each query, or 0 if it sees nothing, and the inverse of its total
/// weight.
struct Attention {
  static constexpr const char* kName = "attention";

  bool causal;
  double scale;

  /// Where the axis of the queries lies in memory. The heads of one query are side by side, so
  /// that joining them afterwards is a view.
  static int stored_axis_of_queries(int rank) { return rank < 4 ? rank - 2 : 1; }

  bool operator==(const Attention&) const = default;
};

/// Views: those of the Attention, its output as (..., queries, width), its second result, and the
/// gradient at its output.
/// Destinations: the gradients at q, k and v, each with contiguous rows.
struct AttentionGradients {
  static constexpr const char* kName = "attention gradients";

  Attention forward;

  bool operator==(const AttentionGradients&) const = default;
};

using Call = std::variant<Attention, AttentionGradients>;

}  // namespace weft::detail::library
