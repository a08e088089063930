#pragma once

#include <weft/onnx/format/model.h>

#include <set>
#include <unordered_map>

namespace weft::detail::onnx {

/// The opset that Weft writes.
constexpr int64_t kSavedOpset = 18;

/// A tensor of the graph that is being written.
struct Value {
  std::string name;
  DType dtype;
};
using Values = std::vector<Value>;

/// A number, or else an i64 vector with one element.
using Count = std::variant<int64_t, Value>;
using Counts = std::vector<Count>;

/// What all graphs of one file share.
struct Draft {
  Model model = {};
  std::set<std::string> reserved = {};  ///< The user's names.
  /// A value may be used, under a name of its own, before it is written.
  std::unordered_map<std::string, std::string> aliases = {};
  int64_t names_made = 0;
};

/// Appends operations to one graph, in any order. It writes the same operation only once.
class Emitter {
 public:
  Emitter(Draft& draft, Graph& graph) : draft_(draft), graph_(graph) {}

  Draft& draft() const { return draft_; }
  Value new_value(std::string_view hint, DType dtype);

  /// The result has the dtype of the first input, unless another is given.
  Value op(const char* type, const Values& inputs, Attributes attributes = {},
           std::optional<DType> dtype = {});
  Values op_with_results(const char* type, const Values& inputs, Attributes attributes,
                         const std::vector<DType>& dtypes);
  Value test(const char* type, const Values& inputs) {
    return op(type, inputs, {}, DType::boolean);
  }
  Value where(const Value& condition, const Value& a, const Value& b);
  Value cast(const Value& x, DType dtype);
  Value widened(const Value& x) { return cast(x, arithmetic_dtype(x.dtype)); }
  Value reshape(const Value& x, const Counts& dims);
  Value expand(const Value& x, const Counts& dims);
  /// Sums `x`, which has these `lengths`, over the axes where `kept` is 1. The result has the
  /// elements of `kept`, in some shape.
  Value summed_to(const Value& x, const Counts& lengths, const Counts& kept);

  Value constant(const Tensor& value);
  Value number(Number value, DType dtype) { return constant(Tensor::full({}, value, dtype)); }
  Value vector(const Extents& values);
  Value vector(const Counts& values);
  Value scalar(const Count& value);
  Count length(const Value& x, int64_t axis);
  Count sum(const Count& a, const Count& b);
  Count product(const Count& a, const Count& b);

  /// Declares an input or an output of the graph.
  Value input(DType dtype, const Shape& shape);
  void output(const Value& value, const Shape& shape, std::string name = {});

 private:
  Draft& draft_;
  Graph& graph_;
  std::map<Names, Value> written_;
};

}  // namespace weft::detail::onnx
