#pragma once

#include <weft/runtime/ir/kernel.h>
#include <weft/runtime/ranks/channel.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace weft::detail {

/// The ComputeContext that ops see. It checks their requests and appends them to a kernel list,
/// where a kernel equal to an earlier one is not issued again.
class Recorder final : public ComputeContext {
 public:
  Recorder(KernelList& list, const Place& place, bool lazy_reshape)
      : list_(list), place_(place), lazy_reshape_(lazy_reshape) {}

  /// Runs the node's `compute`. Inputs without data are null.
  View compute(const Node& node, const ShapeContext& types, std::span<const View* const> inputs,
               const TensorType& output);

  const ShapeContext& types() const override { return *types_; }
  const View& input(size_t index) const override;
  const Extents& output_dims() const override { return output_dims_; }
  DType output_dtype() const override { return node_.dtype(); }

  View constant(const Tensor& value) override;
  View iota(int64_t count, DType dtype) override;
  View reshape(const View& view, const Extents& dims) override;
  View map(const Extents& dims, const Expr& value) override;
  View reduce(Reducer reducer, const Extents& dims, const Expr& value,
              const std::vector<bool>& axes) override;
  View scan(const View& scale, const View& shift, int axis) override;
  View contract(const View& a, const View& b, int depth_axes) override;
  View uniform(const View& state, int64_t count, DType dtype) override;
  View gather(const View& source, const View& indices, int axis) override;
  View allocate(const Extents& dims, DType dtype) override;
  void store(const View& destination, const Expr& value, Write request) override;
  void scatter(const View& destination, const View& indices, const View& updates, int axis,
               Write request) override;
  View checked(const View& values, const Expr& valid, const std::string& message) override;
  View host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
            HostCallback callback) override;
  int rank() const override { return place_.rank; }
  int ranks() const override { return place_.ranks; }
  View collective(const std::vector<View>& parts, std::optional<int> root) override;

 private:
  Stage stage_for(const Extents& dims, const Expr& value) const;
  View sum_of_products(const View& a, const View& b, const Extents& dims);
  View copy(const View& view, bool pinned = false);
  View in_memory(const View& view);
  View issue(Kernel kernel, const Extents& dims, DType dtype);
  void append(Kernel kernel);
  void require_writable(const View& destination) const;

  KernelList& list_;
  Place place_;
  bool lazy_reshape_;
  std::unordered_multimap<size_t, size_t> kernels_by_hash_;
  std::map<std::pair<int64_t, DType>, View> iotas_;
  /// Buffers whose op chose another order than row-major, which maps of them then keep.
  std::unordered_set<int> laid_out_;
  std::vector<int> unread_allocations_;

  Node node_;
  const ShapeContext* types_ = nullptr;
  std::span<const View* const> inputs_;
  Extents output_dims_;
};

}  // namespace weft::detail
