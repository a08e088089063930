// The element types of files, and the dtypes that hold them without loss.
#pragma once

#include <weft/graph/format.h>
#include <weft/graph/tensor.h>

#include <array>
#include <cstring>

namespace weft::detail {

struct StoredType {
  DType dtype;
  int64_t bytes;
  /// Turns the stored elements, which lie at the start of the tensor, into its dtype.
  void (*decode)(Tensor& tensor);
};

template <class Stored, class Element>
void decode_in_place([[maybe_unused]] Tensor& tensor) {
  if constexpr (std::same_as<Element, bool>) {
    // NumPy takes any byte but 0 for true, where C++ allows only 1.
    for (std::byte& byte : tensor.bytes()) byte = std::byte{byte != std::byte{0}};
  } else if constexpr (!std::same_as<Stored, Element>) {
    const std::span<std::byte> bytes = tensor.bytes();
    const std::span<Element> elements = tensor.data<Element>();
    // From the last one back, so that none is overwritten before it is read.
    for (int64_t index = tensor.size() - 1; index >= 0; --index) {
      Stored value = 0;
      std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
      if (!std::in_range<Element>(value)) fail("{} does not fit in {}", value, tensor.dtype());
      elements[index] = static_cast<Element>(+value);
    }
  }
}

template <class Stored, class Element = Stored>
constexpr StoredType stored_as() {
  return {dtype_of<Element>, sizeof(Stored), decode_in_place<Stored, Element>};
}

struct NamedType {
  std::string_view safetensors;
  std::string_view npy;  ///< Empty if NumPy has none.
  StoredType stored;
};

/// Weft's own dtypes come first: each is saved under the first name that it has here.
inline constexpr std::array kNamedTypes{
    NamedType{"F16", "f2", stored_as<Float16>()},
    NamedType{"BF16", "", stored_as<BFloat16>()},
    NamedType{"F32", "f4", stored_as<float>()},
    NamedType{"F64", "f8", stored_as<double>()},
    NamedType{"I32", "i4", stored_as<int32_t>()},
    NamedType{"I64", "i8", stored_as<int64_t>()},
    NamedType{"U8", "u1", stored_as<uint8_t>()},
    NamedType{"BOOL", "b1", stored_as<bool>()},
    NamedType{"I8", "i1", stored_as<int8_t, int32_t>()},
    NamedType{"I16", "i2", stored_as<int16_t, int32_t>()},
    NamedType{"U16", "u2", stored_as<uint16_t, int32_t>()},
    NamedType{"U32", "u4", stored_as<uint32_t, int64_t>()},
    NamedType{"U64", "u8", stored_as<uint64_t, int64_t>()},
};

inline const NamedType& names_of(DType dtype) {
  for (const NamedType& type : kNamedTypes) {
    if (type.stored.dtype == dtype) return type;
  }
  fail("no file format has the dtype {}", dtype);
}

/// The type that the format `format` calls `name`, or null.
inline const StoredType* find_type(std::string_view NamedType::*format, std::string_view name) {
  const auto* found = std::ranges::find(kNamedTypes, name, format);
  return name.empty() || found == kNamedTypes.end() ? nullptr : &found->stored;
}

}  // namespace weft::detail
