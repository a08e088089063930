// Which body of a loop or a branch each node was built in. Such a node has a value for each step,
// or none at all, so nothing outside that body may use it.
#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

struct Trace {
  Origin origin;  ///< The call that the body was passed to.
  bool is_open = true;
};

/// While it lives, the nodes that this thread builds belong to a new body.
class Tracing {
 public:
  static constexpr int kDeepest = 32;

  /// Throws if that body would lie within `kDeepest` others.
  explicit Tracing(const Origin& origin);
  ~Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;

  /// Null outside any body.
  static std::shared_ptr<const Trace> current();

 private:
  std::shared_ptr<Trace> trace_;
  const Tracing* outer_;
  int depth_;
};

/// While it lives, this thread may build on the nodes of finished bodies, as their derivatives do.
class InsideBodies {
 public:
  InsideBodies();
  ~InsideBodies();
  InsideBodies(const InsideBodies&) = delete;
  InsideBodies& operator=(const InsideBodies&) = delete;

 private:
  bool was_inside_;
};

/// Throws for a node of a finished body. Placeholders and variables belong to none.
void require_in_reach(const Node& node);

}  // namespace weft::detail
