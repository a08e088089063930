// A call of ComputeContext as data. Whatever changes all of an op's calls alike, such as computing
// in f64, is one function from requests to requests.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/graph/library_calls.h>
#include <weft/graph/routine.h>
#include <weft/graph/steps.h>

#include <variant>

namespace weft::detail {

struct Tape;

struct ViewType {
  Extents dims;
  DType dtype;
};

/// A HostCallback with any number of outputs.
using HostFunction = std::function<void(std::span<const Tensor> inputs, std::span<Tensor> outputs)>;

/// What a check that fails has found.
enum class Fault : uint8_t { invalid_value, non_finite_result };

// What sets each kind apart from the others. The comments list its views.
namespace request {

struct Constant {
  Tensor value;
};
struct Iota {};
/// The view to reshape.
struct Reshape {};
struct Map {};
struct Reduce {
  Reducer reducer;
  std::vector<bool> axes;
};
/// The scale and the shift.
struct Scan {
  int axis;
};
/// The two factors.
struct Contract {
  int depth_axes;
};
/// The state.
struct Uniform {};
/// The source and the indices.
struct Gather {
  int axis;
};
struct Allocate {};
/// The destination.
struct Store {
  Write write;
};
/// The destination, the indices and the updates.
struct Scatter {
  int axis;
  Write write;
};
/// The values. The expression says where they are valid.
struct Check {
  std::string message;
  Fault fault;
};
/// The function's inputs.
struct Host {
  HostFunction function;
};
/// Its operands.
using Routine = HostRoutine;
/// The parts.
struct Collective {
  std::optional<int> root;
};
/// What each input stands for outside the loop. A step is the part of the tape that leads from the
/// inputs to the outputs.
struct Loop {
  LoopForm form;
  int64_t steps;
  std::shared_ptr<const Tape> tape = {};
  StepInputs<int> inputs = {};     ///< Buffers of the tape.
  StepOutputs<View> outputs = {};  ///< Views of the tape.
  size_t histories = 0;            ///< So many of its last stacks are kept for derivatives.
  bool clears_stacks = false;      ///< Whether the rows of steps that were not taken must be 0.
};

}  // namespace request

/// A valid call, with the types of its results worked out.
struct Request {
  std::variant<request::Constant, request::Iota, request::Reshape, request::Map, request::Reduce,
               request::Scan, request::Contract, request::Uniform, request::Gather,
               request::Allocate, request::Store, request::Scatter, request::Check, request::Host,
               request::Routine, request::Collective, request::Loop>
      kind;
  std::vector<ViewType> results = {};
  std::vector<View> views = {};
  std::optional<Expr> expression = {};
  Extents domain = {};  ///< The indices at which the expression is evaluated.
  Node source = {};     ///< The node whose op made the call.

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
};

struct Offer {
  library::Call call;
  std::vector<View> views;
  std::vector<ViewType> results;
  Node source = {};
};

class RequestSink {
 public:
  virtual ~RequestSink() = default;

  /// Returns a view for each of the request's results.
  virtual std::vector<View> submit(const Request& request) = 0;
  /// The same, or nothing if it refuses.
  virtual std::optional<std::vector<View>> consider(const Offer& /*offer*/) { return std::nullopt; }
  /// The op of `source` has returned `view`, in whatever order of memory it chose.
  virtual void note_result(const View& view, const Node& source) = 0;
  /// The elements of `sizes`, which are i64, for the feeds of the call that is being planned.
  virtual std::vector<int64_t> evaluate(const View& sizes) = 0;
};

}  // namespace weft::detail
