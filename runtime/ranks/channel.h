// All that the executor knows of the way between processes.
#pragma once

#include <weft/graph/dtype.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace weft::detail {

struct Place {
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;  ///< Among the ranks on this machine.
  int sharers = 1;     ///< Those of them that may use the same processors, this one included.
};

/// Replaces `data` with its sum over all ranks, or with rank `root`'s. It holds `share` elements
/// for each rank, and so does `scratch`.
struct Exchange {
  std::byte* data;
  std::byte* scratch;
  DType dtype;
  int64_t share;
  std::optional<int> root;
};

/// All ranks make the same calls in the same order, but for `progress`. Any failure is an Error.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual const Place& place() const = 0;

  /// Any wait that takes longer fails, and so does every call after it.
  virtual void set_wait_limit(double seconds) = 0;

  /// Prints `message` and ends all ranks, for when the others cannot be told.
  virtual void abort_job(const std::string& message) = 0;

  // These two wait for the other ranks.
  virtual void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;
  virtual void broadcast(std::span<std::byte> data, int root) = 0;

  /// Does not wait. A sum has the same bits on every rank.
  virtual void start(const Exchange& exchange) = 0;
  /// Moves the started exchanges on, as far as they go without waiting.
  virtual void progress() = 0;
  virtual void finish_oldest() = 0;
};

}  // namespace weft::detail
