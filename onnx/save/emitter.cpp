#include <weft/graph/format.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/save/emitter.h>

namespace weft::detail::onnx {
namespace {

// Only initializers can go to external data.
constexpr size_t kMostBytesInANode = size_t{1} << 16;

Names names_of(const Values& values) {
  Names names;
  for (const Value& value : values) names.push_back(value.name);
  return names;
}

// Nothing for attributes that are not simple to compare.
std::optional<Names> key_for(const char* type, const Values& inputs, const Attributes& attributes) {
  Names key = names_of(inputs);
  key.emplace_back(type);
  for (const auto& [name, attribute] : attributes) {
    if (const auto* number = std::get_if<int64_t>(&attribute)) {
      key.push_back(fmt::format("{} {}", name, *number));
    } else if (const auto* tensor = std::get_if<StoredTensor>(&attribute)) {
      const Tensor& value = tensor->value;
      key.push_back(fmt::format("{} {}", value.dtype(), value.shape()));
      key.emplace_back(reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size());
    } else {
      return std::nullopt;
    }
  }
  return key;
}

bool is_number(const Count& x, int64_t number) {
  return std::holds_alternative<int64_t>(x) && std::get<int64_t>(x) == number;
}

}  // namespace

Value Emitter::new_value(std::string_view hint, DType dtype) {
  while (true) {
    std::string name = fmt::format("{}_{}", hint, draft_.names_made++);
    if (!draft_.reserved.contains(name)) return {std::move(name), dtype};
  }
}

Value Emitter::op(const char* type, const Values& inputs, Attributes attributes,
                  std::optional<DType> dtype) {
  const std::optional<Names> key = key_for(type, inputs, attributes);
  if (key && written_.contains(*key)) return written_.at(*key);
  Value result =
      op_with_results(type, inputs, std::move(attributes), {dtype ? *dtype : inputs[0].dtype})[0];
  if (key) written_.emplace(*key, result);
  return result;
}

Values Emitter::op_with_results(const char* type, const Values& inputs, Attributes attributes,
                                const std::vector<DType>& dtypes) {
  Values results;
  for (const DType dtype : dtypes) results.push_back(new_value(type, dtype));
  graph_.operations.push_back({type, names_of(inputs), names_of(results), std::move(attributes)});
  return results;
}

// ONNX Runtime picks only among some dtypes.
Value Emitter::where(const Value& condition, const Value& a, const Value& b) {
  const DType wide = a.dtype == DType::boolean ? DType::i32 : arithmetic_dtype(a.dtype);
  return cast(op("Where", {condition, cast(a, wide), cast(b, wide)}, {}, wide), a.dtype);
}

Value Emitter::cast(const Value& x, DType dtype) {
  return x.dtype == dtype ? x : op("Cast", {x}, {{"to", type_for_dtype(dtype)}}, dtype);
}

Value Emitter::reshape(const Value& x, const Counts& dims) {
  return op("Reshape", {x, vector(dims)}, {{"allowzero", int64_t{1}}});
}

Value Emitter::expand(const Value& x, const Counts& dims) {
  // ONNX Runtime drops an Expand from a fixed length of 1 to 0.
  if (std::ranges::any_of(dims, [](const Count& length) { return is_number(length, 0); }))
    return reshape(constant(Tensor::empty({0}, x.dtype)), dims);
  return cast(op("Expand", {x.dtype == DType::bf16 ? widened(x) : x, vector(dims)}), x.dtype);
}

// A dynamic length may be 1 or else the whole, so the axis is cut in two, and the rest is summed.
Value Emitter::summed_to(const Value& x, const Counts& lengths, const Counts& kept) {
  Counts parts;
  Extents summed;
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    const auto* dynamic = std::get_if<Value>(&kept[axis]);
    if (dynamic != nullptr) {
      const Value divisor = op("Max", {*dynamic, vector(Extents{1})});
      parts.insert(parts.end(), {*dynamic, op("Div", {vector(Counts{lengths[axis]}), divisor})});
    } else {
      parts.push_back(lengths[axis]);
    }
    if (dynamic != nullptr || is_number(kept[axis], 1)) summed.push_back(std::ssize(parts) - 1);
  }
  Value terms = cast(x, accumulator_dtype(x.dtype));
  if (parts.size() > lengths.size()) terms = reshape(terms, parts);
  return summed.empty() ? terms : op("ReduceSum", {terms, vector(summed)});
}

Value Emitter::constant(const Tensor& value) {
  if (value.bytes().size() <= kMostBytesInANode)
    return op("Constant", {}, {{"value", StoredTensor{.value = value}}}, value.dtype());
  Value result = new_value("Constant", value.dtype());
  draft_.model.graph.initializers.push_back({result.name, value, Role::constant});
  return result;
}

Value Emitter::vector(const Extents& values) {
  return constant(Tensor::of({std::ssize(values)}, values));
}

Value Emitter::vector(const Counts& values) {
  Values parts;
  Extents numbers;
  for (const Count& value : values) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      numbers.push_back(*number);
      continue;
    }
    if (!numbers.empty()) parts.push_back(vector(std::exchange(numbers, {})));
    parts.push_back(std::get<Value>(value));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(vector(numbers));
  return parts.size() == 1 ? parts[0] : op("Concat", parts, {{"axis", int64_t{0}}});
}

Value Emitter::scalar(const Count& value) {
  const auto* known = std::get_if<int64_t>(&value);
  return known != nullptr ? number(*known, DType::i64) : reshape(std::get<Value>(value), {});
}

Count Emitter::length(const Value& x, int64_t axis) {
  Attributes range{{"start", axis}};
  if (axis != -1) range["end"] = axis + 1;
  return op("Shape", {x}, range, DType::i64);
}

Count Emitter::sum(const Count& a, const Count& b) {
  if (is_number(a, 0)) return b;
  if (is_number(b, 0)) return a;
  if (std::holds_alternative<int64_t>(a) && std::holds_alternative<int64_t>(b))
    return std::get<int64_t>(a) + std::get<int64_t>(b);
  return op("Add", {vector(Counts{a}), vector(Counts{b})});
}

Count Emitter::product(const Count& a, const Count& b) {
  if (is_number(a, 1)) return b;
  if (is_number(b, 1)) return a;
  if (std::holds_alternative<int64_t>(a) && std::holds_alternative<int64_t>(b))
    return std::get<int64_t>(a) * std::get<int64_t>(b);
  return op("Mul", {vector(Counts{a}), vector(Counts{b})});
}

Value Emitter::input(DType dtype, const Shape& shape) {
  Value value = new_value("input", dtype);
  graph_.inputs.push_back({value.name, type_for_dtype(dtype), shape});
  return value;
}

// An output must be the graph's own, and no value may be two of them.
void Emitter::output(const Value& value, const Shape& shape, std::string name) {
  if (name.empty()) name = new_value("output", value.dtype).name;
  graph_.operations.push_back({"Identity", {value.name}, {name}});
  graph_.outputs.push_back({name, type_for_dtype(value.dtype), shape});
}

}  // namespace weft::detail::onnx
