// Each has `<name>.weight`, which starts at 1, and but for RmsNorm `<name>.bias`, which starts at
// 0.
#pragma once

#include <weft/nn/pass.h>

#include <string>

namespace weft::nn {

struct NormLayerOptions {
  double eps = 1e-5;
  bool affine = true;  ///< Off, there is neither weight nor bias.
  bool bias = true;
  DType dtype = DType::f32;
  bool trainable = true;
};

/// Over the last axes, which have `shape`.
class LayerNorm {
 public:
  LayerNorm(const std::string& name, const Shape& shape, const NormLayerOptions& options = {},
            SourceLocation location = SourceLocation::here());
  template <detail::Integer T>
  LayerNorm(const std::string& name, T width, const NormLayerOptions& options = {},
            SourceLocation location = SourceLocation::here())
      : LayerNorm(name, Shape{width}, options, location) {}

  Node operator()(const Operand& x) const;

  Node weight;
  Node bias;

 private:
  Shape shape_;
  double eps_;
};

/// Over the last axis.
class RmsNorm {
 public:
  RmsNorm(const std::string& name, int64_t width, const NormLayerOptions& options = {},
          SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x) const;

  Node weight;

 private:
  Shape shape_;
  double eps_;
};

/// For (batch, channels, ...) of any rank.
class GroupNorm {
 public:
  GroupNorm(const std::string& name, int64_t groups, int64_t channels,
            const NormLayerOptions& options = {}, SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x) const;

  Node weight;
  Node bias;

 private:
  int64_t groups_;
  int64_t channels_;
  double eps_;
};

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;  ///< The share of each batch in the running statistics.
  bool affine = true;
  DType dtype = DType::f32;
  bool trainable = true;
};

/// For (batch, channels, ...) of any rank. Training uses the batch's statistics and adds updates of
/// the running ones to the pass; inference uses those.
class BatchNorm {
 public:
  BatchNorm(const std::string& name, int64_t channels, const BatchNormOptions& options = {},
            SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x, Pass& pass) const;

  Node weight;
  Node bias;
  Node running_mean;
  Node running_var;
  Node num_batches_tracked;

 private:
  BatchNormOptions options_;
};

}  // namespace weft::nn
