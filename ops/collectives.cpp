#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/collectives.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/sum_over_ranks.h>
#include <weft/ops/logic.h>

#include <map>

namespace weft {

using namespace detail;

namespace {

using Root = std::optional<int>;

/// The elements of all its parts after one exchange. An input before the parts is an earlier
/// bucket, which is only there to be sent first.
class Bucket final : public Op {
 public:
  Bucket(size_t first_part, Root root) : first_part_(first_part), root_(root) {}

  std::string name() const override { return "Bucket"; }
  bool is_collective() const override { return true; }

  TensorType infer_shape(const ShapeContext& context) const override {
    Dim count = 0;
    for (size_t part = first_part_; part < context.input_count(); ++part) {
      count = count + context.shape(part).element_count();
    }
    return {{count}, sent_dtype(context.dtype(first_part_), root_)};
  }

  View compute(ComputeContext& context) const override {
    std::vector<View> parts;
    for (size_t part = first_part_; part < context.types().input_count(); ++part) {
      parts.push_back(context.input(part));
    }
    return context.collective(parts, root_);
  }

  std::vector<Node> gradient(const GradientContext& /*context*/) const override { return {}; }

 private:
  size_t first_part_;
  Root root_;
};

/// One part of a bucket, from the bucket and the value that was put into it.
class Collected final : public DescribedOp {
 public:
  Collected(int64_t offset, Root root, bool is_implied)
      : offset_(offset), root_(root), is_implied_(is_implied) {}

  std::string name() const override { return root_ ? "Broadcast" : "AllReduce"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    if (!root_) require_dtype(context.dtype(1), DTypes::numbers);
    return {context.shape(1), context.dtype(1)};
  }

  View compute(ComputeContext& context) const override {
    const View& own = context.input(1);
    if (context.ranks() == 1) return own;
    return context.map(
        context.reshape(context.input(0).slice(0, offset_, own.size(), 1), own.dims));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node total = is_implied_ ? sum_over_ranks(context.grad()) : all_reduce(context.grad());
    return {{}, root_ ? where(process_rank() == *root_, total, 0) : total};
  }

  Description describe(const Node& node) const override {
    // The bucket is what an exporter refuses.
    return described::As{node.inputs()[is_implied_ ? 1 : 0]};
  }

 private:
  int64_t offset_;
  Root root_;
  bool is_implied_;
};

class Process final : public Op {
 public:
  explicit Process(bool counts) : counts_(counts) {}

  std::string name() const override { return counts_ ? "ProcessCount" : "ProcessRank"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {{}, DType::i64};
  }
  View compute(ComputeContext& context) const override {
    return context.map(Expr(counts_ ? context.ranks() : context.rank(), DType::i64));
  }

 private:
  bool counts_;
};

// Positions in `xs`. A bucket has one dtype, and either fixed shapes or a single part.
std::vector<std::vector<size_t>> buckets_of(const std::vector<Node>& xs, int64_t bucket_bytes) {
  struct Filling {
    std::vector<size_t> parts;
    double bytes = 0;
  };
  std::vector<std::vector<size_t>> buckets;
  std::map<DType, Filling> filling;
  for (size_t index = 0; index < xs.size(); ++index) {
    const Shape& shape = xs[index].shape();
    if (!shape.is_fixed()) {
      buckets.push_back({index});
      continue;
    }
    const DType dtype = accumulator_dtype(xs[index].dtype());
    auto& [parts, bytes] = filling[dtype];
    parts.push_back(index);
    bytes += static_cast<double>(shape.element_count().value()) * size_of(dtype);
    if (bytes >= static_cast<double>(bucket_bytes)) {
      buckets.push_back(filling.extract(dtype).mapped().parts);
    }
  }
  for (const auto& [dtype, rest] : filling) buckets.push_back(rest.parts);
  return buckets;
}

std::vector<Node> collected(const std::vector<Node>& xs, int64_t bucket_bytes, Root root,
                            bool is_implied = false) {
  std::vector<Node> results(xs.size());
  Node bucket;
  for (const std::vector<size_t>& parts : buckets_of(xs, bucket_bytes)) {
    std::vector<Input> inputs;
    if (bucket.has_value()) inputs.emplace_back(bucket);
    const auto op = std::make_shared<Bucket>(inputs.size(), root);
    for (const size_t part : parts) inputs.emplace_back(xs[part]);
    bucket = make_node(op, inputs);
    int64_t offset = 0;
    for (const size_t part : parts) {
      results[part] =
          make_node(std::make_shared<Collected>(offset, root, is_implied), {bucket, xs[part]});
      offset += xs[part].shape().element_count().min();
    }
  }
  return results;
}

}  // namespace

Node all_reduce(const Operand& x) { return all_reduce(std::vector<Node>{x}, {}, x.location)[0]; }

std::vector<Node> all_reduce(const std::vector<Node>& xs, const AllReduceOptions& options,
                             SourceLocation location) {
  return call("all_reduce", location, [&] {
    if (options.bucket_bytes < 0) fail("bucket_bytes cannot be {}", options.bucket_bytes);
    return collected(xs, options.bucket_bytes, {});
  });
}

Node detail::sum_over_ranks(const Node& x) { return collected({x}, 0, {}, true)[0]; }

Node broadcast(const Operand& x, int root) {
  return call("broadcast", x.location, [&] {
    if (root < 0) fail("the root cannot be {}", root);
    return collected({x}, 0, root)[0];
  });
}

Node process_rank(SourceLocation location) {
  return call("process_rank", location,
              [] { return make_node(std::make_shared<Process>(false), {}); });
}

Node process_count(SourceLocation location) {
  return call("process_count", location,
              [] { return make_node(std::make_shared<Process>(true), {}); });
}

}  // namespace weft
