#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/shape_rules.h>
#include <weft/io/batches.h>

#include <numeric>
#include <random>

namespace weft {

using detail::fail;

namespace {

// The first of `rows` that are the shard's, and their number.
std::pair<int64_t, int64_t> rows_of(const Shard& shard, int64_t rows) {
  if (shard.index < 0 || shard.index >= shard.count) {
    fail("the shard {} is not in [0, {})", shard.index, shard.count);
  }
  const int64_t each = rows / shard.count;
  const int64_t extra = rows % shard.count;
  return {each * shard.index + std::min<int64_t>(shard.index, extra),
          each + (shard.index < extra ? 1 : 0)};
}

}  // namespace

std::vector<Tensor> take_shard(const std::vector<Tensor>& tensors, const Shard& shard) {
  std::vector<Tensor> parts;
  for (const Tensor& all : tensors) {
    if (all.shape().rank() == 0) fail("take_shard: a scalar has no rows");
    const auto [first, rows] = rows_of(shard, all.size(0));
    Tensor& part =
        parts.emplace_back(Tensor::empty(with_length(all.shape(), 0, rows), all.dtype()));
    if (rows == 0) continue;
    const size_t row_bytes = all.bytes().size() / all.size(0);
    std::ranges::copy(all.bytes().subspan(first * row_bytes, rows * row_bytes),
                      part.bytes().begin());
  }
  return parts;
}

Batches::Batches(std::vector<Tensor> tensors, const BatchOptions& options)
    : tensors_(std::move(tensors)), options_(options), batch_(tensors_.size()) {
  if (tensors_.empty()) fail("Batches: needs at least one tensor");
  if (options.batch_size < 1) fail("Batches: batch_size cannot be {}", options.batch_size);
  for (const Tensor& tensor : tensors_) {
    if (tensor.shape().rank() == 0) fail("Batches: a scalar has no rows");
    if (tensor.size(0) != tensors_[0].size(0)) {
      fail("Batches: the numbers of rows differ: {} and {}", tensors_[0].shape(), tensor.shape());
    }
  }
  rows_of(options.shard, 0);
  order_.resize(tensors_[0].size(0));
}

int64_t Batches::count() const {
  return options_.drop_last ? std::ssize(order_) / options_.batch_size
                            : detail::ceil_div(std::ssize(order_), options_.batch_size);
}

const std::vector<Tensor>& Batches::get(int64_t epoch, int64_t index) {
  if (index < 0 || index >= count()) fail("Batches: batch {} is outside [0, {})", index, count());
  if (ordered_epoch_ != epoch) order_for(epoch);
  const int64_t start = index * options_.batch_size;
  const auto [skipped, rows] =
      rows_of(options_.shard, std::min(options_.batch_size, std::ssize(order_) - start));
  const int64_t first = start + skipped;
  for (size_t which = 0; which < tensors_.size(); ++which) {
    const Tensor& all = tensors_[which];
    Tensor& batch = batch_[which];
    if (!batch.is_sole_owner() || batch.size(0) != rows) {
      batch = Tensor::empty(with_length(all.shape(), 0, rows), all.dtype());
    }
    const size_t row_bytes = all.bytes().size() / order_.size();
    for (int64_t row = 0; row < rows; ++row) {
      std::ranges::copy(all.bytes().subspan(order_[first + row] * row_bytes, row_bytes),
                        batch.bytes().subspan(row * row_bytes).begin());
    }
  }
  return batch_;
}

// Fisher-Yates by hand, because std::shuffle differs between standard libraries.
void Batches::order_for(int64_t epoch) {
  std::iota(order_.begin(), order_.end(), 0);
  ordered_epoch_ = epoch;
  if (!options_.shuffle) return;
  std::mt19937_64 engine(std::mt19937_64(options_.seed)() + static_cast<uint64_t>(epoch));
  for (size_t left = order_.size(); left > 1; --left) {
    std::swap(order_[left - 1], order_[engine() % left]);
  }
}

}  // namespace weft
