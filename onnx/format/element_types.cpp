#include <weft/graph/format.h>
#include <weft/onnx/format/element_types.h>

#include <algorithm>
#include <array>
#include <optional>

namespace weft::detail::onnx {
namespace {

struct ElementType {
  const char* name;
  std::optional<DType> dtype = {};
};

// By their numbers.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"UNDEFINED"},
    {"FLOAT", DType::f32},
    {"UINT8", DType::u8},
    {"INT8"},
    {"UINT16"},
    {"INT16"},
    {"INT32", DType::i32},
    {"INT64", DType::i64},
    {"STRING"},
    {"BOOL", DType::boolean},
    {"FLOAT16", DType::f16},
    {"DOUBLE", DType::f64},
    {"UINT32"},
    {"UINT64"},
    {"COMPLEX64"},
    {"COMPLEX128"},
    {"BFLOAT16", DType::bf16},
    {"FLOAT8E4M3FN"},
    {"FLOAT8E4M3FNUZ"},
    {"FLOAT8E5M2"},
    {"FLOAT8E5M2FNUZ"},
    {"UINT4"},
    {"INT4"},
    {"FLOAT4E2M1"},
    {"FLOAT8E8M0"},
    {"UINT2"},
    {"INT2"},
});

}  // namespace

DType dtype_for_type(int64_t type) {
  if (type < 0 || type >= std::ssize(kElementTypes))
    fail("Weft has no dtype for the element type {}", type);
  const auto& [name, dtype] = kElementTypes[type];
  if (!dtype) fail("Weft has no dtype for {}", name);
  return *dtype;
}

int64_t type_for_dtype(DType dtype) {
  return std::ranges::find(kElementTypes, std::optional(dtype), &ElementType::dtype) -
         kElementTypes.begin();
}

}  // namespace weft::detail::onnx
