// The kernel vocabulary: all that an op's `compute` can ask of a device.
#pragma once

#include <weft/graph/expr.h>
#include <weft/graph/op.h>
#include <weft/graph/tensor.h>

#include <functional>
#include <span>
#include <string>

namespace weft {

enum class Reducer : uint8_t {
  sum,
  prod,
  max,
  min,
  logsumexp,
  squared_deviations,  ///< The sum of (x - mean)^2.
  mean,                ///< Right even where the sum overflows.
  /// The sum of x^2. Where that would overflow or lose terms to underflow, it is minus the root of
  /// the mean of x^2 instead, which always fits.
  guarded_squares,
  guarded_squared_deviations,  ///< The same of x - mean.
};

/// What a kernel does with the destination's elements.
enum class Write : uint8_t { replace, add };

/// Work on the host. The tensors borrow the plan's memory, so pointers into them are valid only
/// during the call. A copy of a tensor that outlives the call keeps the values that it had then.
using HostCallback = std::function<void(std::span<const Tensor> inputs, Tensor& output)>;

/// Records kernels for one plan. Nothing runs yet: each call returns a view of the future result.
/// Kernels whose results go unused are dropped. Only Weft derives from it: releases may add
/// methods.
class ComputeContext {
 public:
  virtual ~ComputeContext() = default;

  /// The inputs' types, all fixed by now.
  virtual const ShapeContext& types() const = 0;
  /// The data of an input whose use is `Use::value`.
  virtual const View& input(size_t index) const = 0;
  virtual const Extents& output_dims() const = 0;
  virtual DType output_dtype() const = 0;

  /// `value` is shared with the plan, and must not change afterwards.
  virtual View constant(const Tensor& value) = 0;
  /// 0, 1, ... `count - 1` as i32 or i64, in no memory.
  virtual View iota(int64_t count, DType dtype) = 0;
  /// A view where strides allow it, else a copy.
  virtual View reshape(const View& view, const Extents& dims) = 0;

  /// `value` at every index of `dims`. The result may have any strides.
  virtual View map(const Extents& dims, const Expr& value) = 0;
  /// The same over the output's shape, and narrowed to its dtype.
  View map(const Expr& value) { return map(output_dims(), value.cast(output_dtype())); }

  /// Reduces `value` over the flagged axes of `dims`, which stay with length 1. Half types give
  /// f32, and sums and products of integers give i64. Max and min of nothing are the lowest and
  /// the highest value.
  virtual View reduce(Reducer reducer, const Extents& dims, const Expr& value,
                      const std::vector<bool>& axes) = 0;

  /// `y[i] = scale[i] * y[i - 1] + shift[i]` along `axis`, from `y[0] = shift[0]`. `scale`
  /// broadcasts to `shift`. For f32, f64 and i64.
  virtual View scan(const View& scale, const View& shift, int axis) = 0;

  /// (batch..., rows..., depth...) x (batch..., depth..., n) gives (batch..., m, n), where m counts
  /// all rows. Over a view whose axes overlap, it is a convolution. Half types give f32, and
  /// integers i64.
  virtual View contract(const View& a, const View& b, int depth_axes) = 0;
  View matmul(const View& a, const View& b) { return contract(a, b, 1); }

  /// `count` f32 or f64 values in [0, 1) from Philox4x32-10. `state` is two i64: a key and a
  /// counter.
  virtual View uniform(const View& state, int64_t count, DType dtype) = 0;

  /// `source` with its index along `axis` taken from `indices`, which are i64 and in range. The
  /// result has the shape of `indices`, and so has `source` along the other axes.
  virtual View gather(const View& source, const View& indices, int axis) = 0;

  /// A buffer to fill piece by piece. All writes to it come before its first read.
  virtual View allocate(const Extents& dims, DType dtype) = 0;
  /// Writes into a view of such a buffer.
  virtual void store(const View& destination, const Expr& value, Write request) = 0;
  /// The mirror image of `gather`: writes each update at its index, in order. Only f32, f64 and i64
  /// can be added.
  virtual void scatter(const View& destination, const View& indices, const View& updates, int axis,
                       Write request) = 0;

  /// The integers `values` as i64. Where `valid` is false the step fails before it changes any
  /// variable, with `message` and the offending value in place of its `{}`.
  virtual View checked(const View& values, const Expr& valid, const std::string& message) = 0;

  /// Calls `callback` in each step, on the calling thread. It may throw.
  virtual View host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
                    HostCallback callback) = 0;

  /// Which process of the executor's communicator this is, and how many there are.
  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  /// A vector of the elements of `parts`: as rank `root` has them or, without one, summed over all
  /// ranks, where half types give f32 and integers i64. It runs even if its result goes unused.
  virtual View collective(const std::vector<View>& parts, std::optional<int> root) = 0;
};

}  // namespace weft
