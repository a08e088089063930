#pragma once

#include <weft/ops/arguments.h>

#include <functional>
#include <optional>
#include <vector>

namespace weft {

/// What one step of a scan gives, and what the whole scan does.
struct ScanResult {
  std::vector<Node> carry = {};    ///< For the next step; in the end, of the last step.
  std::vector<Node> stacked = {};  ///< In the end, each has a leading axis for the steps.
};

struct ScanOptions {
  /// The number of steps, which is needed only without `xs`. A node must follow from the feeds, and
  /// each of its values gets a plan; for a count that is computed, use `while_loop`.
  std::optional<Size> length = {};
  bool reverse = false;  ///< Starts from the last row. Stacked results keep the order of `xs`.
};

using ScanBody =
    std::function<ScanResult(const std::vector<Node>& carry, const std::vector<Node>& x)>;

/// Runs `body` on each row of `xs` in turn, with a carry that starts as `init` and keeps its shapes
/// and dtypes. `body` is called once, to build the nodes of a step, and may use outer nodes.
ScanResult scan(const ScanBody& body, const std::vector<Node>& init,
                const std::vector<Node>& xs = {}, const ScanOptions& options = {},
                SourceLocation location = SourceLocation::here());

}  // namespace weft
