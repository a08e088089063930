#include <weft/runtime/execution/result_tensors.h>

#include <algorithm>

namespace weft::detail {

std::span<Tensor> ResultTensors::prepare(const std::vector<TensorType>& types,
                                         const std::vector<Tensor>& earlier,
                                         std::span<const Tensor> feeds) {
  tensors_.clear();
  note_feeds(feeds);
  const auto can_refill = [&](const Tensor& result, const TensorType& type) {
    return result.is_sole_owner() && result.dtype() == type.dtype && result.shape() == type.shape &&
           !overlaps_a_feed(result);
  };
  for (size_t index = 0; index < types.size(); ++index) {
    const TensorType& type = types[index];
    const bool refills = index < earlier.size() && can_refill(earlier[index], type);
    tensors_.push_back(refills ? earlier[index] : Tensor::empty(type.shape, type.dtype));
  }
  return tensors_;
}

void ResultTensors::hand_over(std::vector<Tensor>& results) {
  results.assign(tensors_.begin(), tensors_.end());
  tensors_.clear();
}

ResultTensors::Stretch ResultTensors::stretch_of(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
  return {begin, begin + bytes.size()};
}

void ResultTensors::note_feeds(std::span<const Tensor> feeds) {
  fed_.clear();
  for (const Tensor& feed : feeds) fed_.push_back(stretch_of(feed));
  std::ranges::sort(fed_, {}, &Stretch::begin);
  for (size_t index = 1; index < fed_.size(); ++index) {
    fed_[index].end = std::max(fed_[index].end, fed_[index - 1].end);
  }
}

bool ResultTensors::overlaps_a_feed(const Tensor& tensor) const {
  const Stretch stretch = stretch_of(tensor);
  const auto first_above = std::ranges::lower_bound(fed_, stretch.end, {}, &Stretch::begin);
  return first_above != fed_.begin() && std::prev(first_above)->end > stretch.begin;
}

}  // namespace weft::detail
