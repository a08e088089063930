#pragma once

#include <weft/graph/tensor.h>

#include <iterator>
#include <optional>
#include <vector>

namespace weft {

/// One rank's part of some rows. Parts differ by at most one row, and may be empty.
struct Shard {
  int index = 0;
  int count = 1;
};

/// A copy of that part of each tensor's rows.
std::vector<Tensor> take_shard(const std::vector<Tensor>& tensors, const Shard& shard);

struct BatchOptions {
  int64_t batch_size = 1;
  bool shuffle = true;
  uint64_t seed = 0;
  bool drop_last = false;  ///< Whether to leave out a short last batch.
  Shard shard = {};        ///< The part of each batch to give. `batch_size` counts all parts.
};

/// Cuts tensors that have one sample per row into batches. A batch depends only on the seed, the
/// epoch and its index, so a resumed run sees the same ones.
class Batches {
 public:
  Batches(std::vector<Tensor> tensors, const BatchOptions& options);

  /// Batches per epoch.
  int64_t count() const;

  /// One tensor for each of those given. The next call reuses their storage unless it is shared.
  const std::vector<Tensor>& get(int64_t epoch, int64_t index);

  /// The batches of one epoch, for a range-based `for`.
  class Epoch {
   public:
    Epoch begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    const std::vector<Tensor>& operator*() const { return batches_->get(epoch_, index_); }
    void operator++() { ++index_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return index_ == batches_->count(); }

   private:
    friend class Batches;
    Epoch(Batches* batches, int64_t epoch) : batches_(batches), epoch_(epoch) {}

    Batches* batches_;
    int64_t epoch_;
    int64_t index_ = 0;
  };

  Epoch epoch(int64_t number) & { return {this, number}; }

 private:
  void order_for(int64_t epoch);

  std::vector<Tensor> tensors_;
  BatchOptions options_;
  std::optional<int64_t> ordered_epoch_;
  std::vector<int64_t> order_;
  std::vector<Tensor> batch_;
};

}  // namespace weft
