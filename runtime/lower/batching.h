#pragma once

#include <weft/graph/op_context.h>
#include <weft/graph/replay.h>

namespace weft::detail {

/// Replays a tape for many rows at once. A request that reads something with rows gets a leading
/// axis, and any other is passed on as it is. So there is a rule for each kind of request, and none
/// for any op.
class Batching : public Replay {
 public:
  Batching(const Tape& tape, RequestSink& sink, int64_t rows)
      : Replay(tape, sink), tape_(tape), sink_(sink), rows_(rows) {}

  void run_for_all_rows(const Entries& entries);

  /// As `resolve`, but always with the leading axis.
  View rows_of(const View& taped);
  /// The sum over the rows of what this request for a contraction gives, as one contraction.
  View sum_of_products(const Request& product);

 private:
  std::vector<View> batched(const Request& taped);
  Request with_leading_axis(const Request& taped);
  View product(const Request& taped);
  View product_of_rows(const View& rows, const View& shared, int depth_axes, const Node& source);
  View exchange(const Request& taped);
  std::vector<View> row_by_row(const Request& taped);
  void run_loop(const Tape::Entry& entry);

  const Tape& tape_;
  RequestSink& sink_;
  int64_t rows_;
};

}  // namespace weft::detail
