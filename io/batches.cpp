#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/shape_rules.h>
#include <weft/io/batches.h>

#include <numeric>
#include <random>

namespace weft {

using detail::fail;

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
  order_.resize(tensors_[0].size(0));
}

int64_t Batches::count() const {
  return options_.drop_last ? std::ssize(order_) / options_.batch_size
                            : detail::ceil_div(std::ssize(order_), options_.batch_size);
}

const std::vector<Tensor>& Batches::get(int64_t epoch, int64_t index) {
  if (index < 0 || index >= count()) fail("Batches: batch {} is outside [0, {})", index, count());
  if (ordered_epoch_ != epoch) order_for(epoch);
  const int64_t first = index * options_.batch_size;
  const int64_t rows = std::min(options_.batch_size, std::ssize(order_) - first);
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
