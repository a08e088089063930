#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/trace.h>

#include <utility>

namespace weft::detail {
namespace {

thread_local const Tracing* innermost_tracing = nullptr;
thread_local bool is_inside_bodies = false;

}  // namespace

Tracing::Tracing(const Origin& origin)
    : trace_(std::make_shared<Trace>(Trace{origin})),
      outer_(innermost_tracing),
      depth_(outer_ != nullptr ? outer_->depth_ + 1 : 1) {
  if (depth_ > kDeepest) {
    throw error_at(origin,
                   fmt::format("loops, branches and vmaps are nested more than {} deep", kDeepest));
  }
  innermost_tracing = this;
}

Tracing::~Tracing() {
  trace_->is_open = false;
  innermost_tracing = outer_;
}

std::shared_ptr<const Trace> Tracing::current() {
  return innermost_tracing != nullptr ? innermost_tracing->trace_ : nullptr;
}

InsideBodies::InsideBodies() : was_inside_(std::exchange(is_inside_bodies, true)) {}

InsideBodies::~InsideBodies() { is_inside_bodies = was_inside_; }

void require_in_reach(const Node& node) {
  const Trace* trace = NodeData::of(producer_of(node)).trace.get();
  if (trace == nullptr || trace->is_open || is_inside_bodies || leaf_info(node) != nullptr) return;
  fail(
      "a node of the body of {} is used outside it: {}; return the node from the body or, for an "
      "update, carry the state",
      describe_call(trace->origin, ""), node);
}

}  // namespace weft::detail
