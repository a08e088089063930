#pragma once

#include <weft/runtime/lower/issuer.h>
#include <weft/runtime/lower/layouts.h>
#include <weft/runtime/lower/loop_checkpoints.h>
#include <weft/runtime/lower/plan_time_part.h>
#include <weft/runtime/ranks/channel.h>

#include <map>

namespace weft::detail {

struct RecorderOptions {
  static constexpr int64_t kUsualBatchedBytes = int64_t{256} << 20;

  ConstantFolder fold = nullptr;
  Place place = {};
  bool lazy_reshape = true;
  /// Of a value that is computed for many steps or rows at once. More of them go in several blocks.
  int64_t most_batched_bytes = kUsualBatchedBytes;
  bool checkpoints_loops = false;
  /// Whether all loops fill the rows of steps that they do not take with zeros.
  bool clears_stacks = false;
  /// Whether the back end wants a library call whole. Without this it takes none.
  std::function<bool(const Offer&)> takes = {};
};

/// Runs a list whose one result is i64, on the feeds of the call that is being planned. A plan made
/// with its answer serves only feeds that give the same.
using HostEvaluator = std::function<std::vector<int64_t>(KernelList list)>;

/// Turns each request of an op into the kernels that serve it.
class Recorder final : public RequestSink {
 public:
  Recorder(KernelList& list, const RecorderOptions& options, HostEvaluator evaluator = {})
      : options_(options), evaluator_(std::move(evaluator)), issuer_(list, options.fold) {}

  Issuer& issuer() { return issuer_; }
  LoopCheckpoints& checkpoints() { return checkpoints_; }
  const RecorderOptions& options() const { return options_; }
  const Place& place() const { return options_.place; }

  std::vector<View> submit(const Request& request) override;
  std::optional<std::vector<View>> consider(const Offer& offer) override;
  void note_result(const View& view, const Node& source) override;
  std::vector<int64_t> evaluate(const View& sizes) override;

  // The requests that others are rewritten into. Their arguments must be valid.
  View constant(const Tensor& value);
  View map(const Extents& dims, const Expr& value);
  View reduce(const Reduce& core, const Extents& dims, const Expr& value, const ViewType& result);
  void store(const View& destination, const Expr& value, Write write);

 private:
  /// The f16 or bf16 that `wide` is just a widened copy of.
  std::optional<View> half_behind(const View& wide) const;

  // Each returns nothing, a view, or a view for each result.
  View record(const request::Constant& kind, const Request& request);
  View record(const request::Iota& kind, const Request& request);
  View record(const request::Reshape& kind, const Request& request);
  View record(const request::Map& kind, const Request& request);
  View record(const request::Reduce& kind, const Request& request);
  View record(const request::Scan& kind, const Request& request);
  View record(const request::Contract& kind, const Request& request);
  View record(const request::Uniform& kind, const Request& request);
  View record(const request::Gather& kind, const Request& request);
  View record(const request::Allocate& kind, const Request& request);
  View record(const request::Check& kind, const Request& request);
  View record(const request::Collective& kind, const Request& request);
  void record(const request::Store& kind, const Request& request);
  void record(const request::Scatter& kind, const Request& request);
  std::vector<View> record(const request::Host& kind, const Request& request);
  std::vector<View> record(const request::Routine& kind, const Request& request);
  std::vector<View> record(const request::Loop& kind, const Request& request);

  RecorderOptions options_;
  HostEvaluator evaluator_;
  Issuer issuer_;
  Layouts layouts_;
  PlanTimeParts plan_time_parts_;
  LoopCheckpoints checkpoints_;
  std::map<std::pair<int64_t, DType>, View> iotas_;
  std::map<int, View> halves_;  // By the buffers that hold them in f32.
};

}  // namespace weft::detail
