#pragma once

#include <weft/graph/op.h>
#include <weft/graph/tensor.h>

namespace weft::detail {

/// The tensors that a step writes its results to: the caller's earlier ones, where nothing else
/// can see them change. It allocates nothing once it has served a call of the same kind.
class ResultTensors {
 public:
  /// `earlier` stays as it is until `hand_over`, since `feeds` may be that very vector.
  std::span<Tensor> prepare(const std::vector<TensorType>& types,
                            const std::vector<Tensor>& earlier, std::span<const Tensor> feeds);
  void hand_over(std::vector<Tensor>& results);

 private:
  struct Stretch {
    uintptr_t begin;
    uintptr_t end;
  };

  static Stretch stretch_of(const Tensor& tensor);
  void note_feeds(std::span<const Tensor> feeds);
  bool overlaps_a_feed(const Tensor& tensor) const;

  std::vector<Tensor> tensors_;
  std::vector<Stretch> fed_;  // By their beginning. Each ends no earlier than those before it.
};

}  // namespace weft::detail
