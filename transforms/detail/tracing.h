// What the public transforms share: calling the user's function once, on stand-ins.
#pragma once

#include <weft/graph/node_data.h>
#include <weft/graph/trace.h>
#include <weft/transforms/detail/make_loop.h>

namespace weft::detail {

/// The time in which the nodes of one body are built.
class BodyTrace {
 public:
  explicit BodyTrace(const Origin& origin) : origin_(origin), tracing_(origin) {}

  /// Calls the user's function, whose nodes keep their own lines.
  template <class Function, class... Arguments>
  auto run(const Function& function, const Arguments&... arguments) const {
    on_behalf_of(origin_, [&] { require_function(static_cast<bool>(function)); });
    const OutsideAnyCall users_own_code;
    return function(arguments...);
  }

 private:
  static void require_function(bool is_set);

  Origin origin_;
  Tracing tracing_;
};

/// Throws for a node that is empty, or that belongs to a finished body. `what` names the list.
void require_usable(const std::vector<Node>& nodes, const char* what);

std::vector<Binding> stand_ins(const std::vector<Node>& arguments);
std::vector<Binding> stand_ins_for_rows(const std::vector<Node>& xs);

/// The number of rows that all of `xs` have, and that `length` gives unless it is empty.
Node common_length(const std::vector<Node>& xs, const Node& length);

/// `next`, which must have the shapes and dtypes of `carries`. `what` names them in errors.
std::vector<Node> fitted_carries(const std::vector<Node>& next, const std::vector<Node>& carries,
                                 const char* what);

/// `x` as a scalar, if it is one bool.
Node one_bool(const Node& x, const char* what);

/// The loop of a body that has been traced.
StepOutputs<Node> finish_loop(const Origin& origin, LoopParts parts);

}  // namespace weft::detail
