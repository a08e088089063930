#pragma once

#include <weft/graph/tape.h>

namespace weft::detail {

/// A view, and whether it has a leading axis for the rows of a batch.
struct MaybeRows {
  View view;
  bool has_rows = false;
};

/// Hands entries of a tape to a sink, and keeps track of what each buffer of the tape is there.
class Replay {
 public:
  Replay(const Tape& tape, RequestSink& sink)
      : tape_(tape), sink_(sink), bound_(tape.buffers.size()) {}

  /// The buffer is the elements of `view`, in row-major order.
  void bind(int buffer, View view) { bound_[buffer] = {std::move(view), false}; }
  void bind(const std::vector<int>& buffers, const std::vector<View>& views);
  /// The buffer stands for each row of `rows` at once.
  void bind_rows(int buffer, View rows) { bound_[buffer] = {std::move(rows), true}; }
  bool is_bound(int buffer) const { return bound_[buffer].view.buffer >= 0; }
  bool has_rows(int buffer) const { return bound_[buffer].has_rows; }

  /// The sink's view for one of the tape. It has a further, leading axis if the buffer has rows.
  View resolve(const View& taped);
  std::vector<View> resolve(const std::vector<View>& taped);

  /// Says whose op any copies belong to that `resolve` has to make.
  void begin(const Node& source) { source_ = source; }
  /// Binds one result of `entry`.
  void accept(const Tape::Entry& entry, size_t index, View result, bool has_rows);
  /// None of the buffers that these touch may have rows.
  void run(const Tape::Entry& entry);
  void run(const Entries& entries);

 private:
  static std::optional<View> seen_through(const MaybeRows& bound, const View& taped);

  const Tape& tape_;
  RequestSink& sink_;
  std::vector<MaybeRows> bound_;
  Node source_;
};

}  // namespace weft::detail
