// The numbers that onnx.proto gives to fields and to kinds of attribute.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::detail::onnx {

enum class ModelField : uint32_t {
  ir_version = 1,
  producer = 2,
  graph = 7,
  opset = 8,
  function = 25
};
enum class OpsetField : uint32_t { domain = 1, version = 2 };
enum class EntryField : uint32_t { key = 1, value = 2 };

enum class GraphField : uint32_t {
  node = 1,
  name = 2,
  initializer = 5,
  input = 11,
  output = 12,
  value_info = 13,
  sparse_initializer = 15,
};

enum class NodeField : uint32_t {
  input = 1,
  output = 2,
  name = 3,
  op_type = 4,
  attribute = 5,
  domain = 7,
  overload = 8,
};

enum class AttributeField : uint32_t {
  name = 1,
  real = 2,
  integer = 3,
  text = 4,
  tensor = 5,
  graph = 6,
  reals = 7,
  integers = 8,
  texts = 9,
  kind = 20,
  reference = 21,
};

enum class AttributeKind : int32_t {
  real = 1,
  integer = 2,
  text = 3,
  tensor = 4,
  graph = 5,
  reals = 6,
  integers = 7,
  texts = 8,
};

enum class TensorField : uint32_t {
  dims = 1,
  type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  external_data = 13,
  data_location = 14,
  metadata = 16,
};

enum class FunctionField : uint32_t {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset = 9,
  domain = 10,
  default_attribute = 11,
  overload = 13,
};

enum class PortField : uint32_t { name = 1, type = 2, metadata = 4 };
enum class TypeField : uint32_t { tensor = 1 };
enum class TensorTypeField : uint32_t { element = 1, shape = 2 };
enum class ShapeField : uint32_t { dim = 1 };
enum class DimField : uint32_t { value = 1, symbol = 2 };

/// The `data_location` of a tensor whose elements are in another file.
constexpr int64_t kExternal = 1;

/// Protocol buffers allow no more.
constexpr int64_t kLargestFile = (int64_t{1} << 31) - 1;

/// The key of an initializer's metadata under which Weft notes its role, and the values.
constexpr std::string_view kRoleKey = "weft.role";
constexpr std::string_view kTrainable = "trainable";
constexpr std::string_view kFrozen = "frozen";
constexpr std::string_view kConstant = "constant";

}  // namespace weft::detail::onnx
