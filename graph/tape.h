// The requests of one step of a loop, kept as data. They can then be split up, done for many steps
// at once, or computed in f64, whatever ops they came from.
#pragma once

#include <weft/graph/request.h>

namespace weft::detail {

/// A flag for each buffer of a tape.
using BufferSet = std::vector<bool>;

/// Its buffers are imaginary and row-major. All writes to one come before its reads.
struct Tape {
  struct Buffer {
    ViewType type;
    std::optional<View> layout = {};  ///< As its op returned it, unless that was row-major.
  };

  struct Entry {
    Request request;
    std::vector<int> reads;
    std::vector<int> writes;  ///< Its results, or else its destination.
  };

  std::vector<Buffer> buffers;
  std::vector<Entry> entries;

  View whole(int buffer) const;
  int64_t bytes_of(int buffer) const;
  BufferSet set_of(const std::vector<int>& members) const;
};

/// Some entries of a tape, in its order.
using Entries = std::vector<const Tape::Entry*>;

/// The entries that lead from the inputs of `loop` to these views of its tape.
Entries entries_for(const request::Loop& loop, const std::vector<View>& views);
/// Those of one whole step.
Entries entries_of(const request::Loop& loop);

/// The buffers that these entries read, and those of `views`.
BufferSet read_by(const Tape& tape, const Entries& entries, const std::vector<View>& views);

/// Adds to `set` what the entries compute from it.
void spread(const Entries& entries, BufferSet& set);

/// Whether `request` is of this kind, or is a loop with such a request at any depth.
template <class Kind>
bool holds(const Request& request) {
  const auto* loop = std::get_if<request::Loop>(&request.kind);
  if (loop == nullptr) return request.is<Kind>();
  for (const Tape::Entry* entry : entries_of(*loop)) {
    if (holds<Kind>(entry->request)) return true;
  }
  return false;
}

}  // namespace weft::detail
