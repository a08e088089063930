#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/nn/norms.h>
#include <weft/nn/parameters.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/batch_statistics.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/normalization.h>
#include <weft/ops/reshape.h>

namespace weft::nn {

using namespace detail;

namespace {

// Ones still tell the op which axes to take, and cost nothing.
Node or_ones(const Node& weight, const Shape& shape, const Node& x) {
  if (weight.has_value()) return weight;
  if (shape.rank() == 0) fail("the layer has no axes to normalize, or was moved from");
  return full(shape, 1, arithmetic_dtype(x.dtype()));
}

}  // namespace

LayerNorm::LayerNorm(const std::string& name, const Shape& shape, const NormLayerOptions& options,
                     SourceLocation location)
    : shape_(shape), eps_(options.eps) {
  if (!options.affine) return;
  call("LayerNorm", location, [&] {
    weight = parameter(name, "weight", shape, init::ones(), options);
    if (options.bias) bias = parameter(name, "bias", shape, init::zeros(), options);
  });
}

Node LayerNorm::operator()(const Operand& x) const {
  return call("LayerNorm", x.location,
              [&] { return layer_norm(x, or_ones(weight, shape_, x), bias, {eps_}); });
}

RmsNorm::RmsNorm(const std::string& name, int64_t width, const NormLayerOptions& options,
                 SourceLocation location)
    : eps_(options.eps) {
  call("RmsNorm", location, [&] {
    shape_ = {width};
    if (options.affine) weight = parameter(name, "weight", shape_, init::ones(), options);
  });
}

Node RmsNorm::operator()(const Operand& x) const {
  return call("RmsNorm", x.location,
              [&] { return rms_norm(x, or_ones(weight, shape_, x), {eps_}); });
}

GroupNorm::GroupNorm(const std::string& name, int64_t groups, int64_t channels,
                     const NormLayerOptions& options, SourceLocation location)
    : groups_(groups), channels_(channels), eps_(options.eps) {
  call("GroupNorm", location, [&] {
    if (groups < 1 || channels % groups != 0)
      fail("groups = {} does not divide {} channels", groups, channels);
    if (!options.affine) return;
    weight = parameter(name, "weight", {channels}, init::ones(), options);
    if (options.bias) bias = parameter(name, "bias", {channels}, init::zeros(), options);
  });
}

Node GroupNorm::operator()(const Operand& x) const {
  return call("GroupNorm", x.location, [&] {
    return group_norm(x, groups_, or_ones(weight, {channels_}, x), bias, {eps_});
  });
}

BatchNorm::BatchNorm(const std::string& name, int64_t channels, const BatchNormOptions& options,
                     SourceLocation location)
    : options_(options) {
  call("BatchNorm", location, [&] {
    if (!(options.momentum >= 0 && options.momentum <= 1)) {
      fail("the momentum {} is not in [0, 1]", options.momentum);
    }
    const VariableOptions statistic{arithmetic_dtype(options.dtype), false};
    // Inference does not read the count, nor the loss any statistics, but a file holds them all.
    num_batches_tracked = variable(name + ".num_batches_tracked", Tensor::zeros({}, DType::i64));
    running_var = variable(name + ".running_var", {channels}, init::ones(), statistic);
    running_mean = variable_with({num_batches_tracked}, name + ".running_mean", {channels},
                                 init::zeros(), statistic);
    if (!options.affine) return;
    weight = variable_with({running_mean, running_var, num_batches_tracked}, name + ".weight",
                           {channels}, init::ones(), {options.dtype, options.trainable});
    bias = parameter(name, "bias", {channels}, init::zeros(), options);
  });
}

Node BatchNorm::operator()(const Operand& x, Pass& pass) const {
  return call("BatchNorm", x.location, [&] {
    if (!running_mean.has_value()) fail("the layer has no running_mean, or was moved from");
    // Built in training too, for its checks: the pass stays as it was if they fail.
    Node y = batch_norm(x, running_mean, running_var, weight, bias, {options_.eps});
    if (!pass.training) return y;
    const BatchStatistics batch(cast(x, running_mean.dtype()));
    y = normalize_batch(x, batch, weight, bias, {options_.eps});
    const auto track = [&](const Node& running, const Node& added) {
      pass.update(running, [&](const Node& old) {
        return (1 - options_.momentum) * old + reshape(added, running.shape());
      });
    };
    track(running_mean, options_.momentum * batch.mean);
    // The weight comes before the square, which may overflow without it.
    const Node share = options_.momentum * (batch.count / (batch.count - 1));
    track(running_var, share * batch.moments.deviation * batch.moments.deviation);
    pass.update(num_batches_tracked, [](const Node& old) { return old + 1; });
    return y;
  });
}

}  // namespace weft::nn
