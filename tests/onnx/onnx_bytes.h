// Spells out ONNX files by the field numbers of onnx.proto, so that the reader is not tested
// against Weft's own writer alone. Each function gives a whole field of the message around it.
#pragma once

#include <weft/onnx.h>

#include "support/helpers.h"

namespace weft::onnx_bytes {

using Names = std::vector<std::string>;

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }

inline std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

template <class T>
std::string fields(int number, const std::vector<T>& values) {
  std::string bytes;
  for (const T& value : values) bytes += field(number, value);
  return bytes;
}

inline int64_t type_of(DType dtype) {
  const std::map<DType, int64_t> types{
      {DType::f32, 1}, {DType::i64, 7}, {DType::boolean, 9}, {DType::f64, 11}};
  return types.at(dtype);
}

inline std::string raw(const Tensor& value) {
  return {reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()};
}

inline std::string tensor_header(const std::string& name, const Extents& dims,
                                 DType dtype = DType::f32) {
  return fields(1, dims) + field(2, type_of(dtype)) + field(8, name);
}

inline std::string tensor_message(const std::string& name, const Tensor& value) {
  return tensor_header(name, value.shape().extents(), value.dtype()) + field(9, raw(value));
}

inline std::string initializer(const std::string& name, const Tensor& value) {
  return field(5, tensor_message(name, value));
}

inline std::string scalar(const std::string& name, double value) {
  return initializer(name, Tensor::full({}, value));
}

inline std::string integers(const std::string& name, const Extents& values) {
  return initializer(name, Tensor::of({std::ssize(values)}, values));
}

inline std::string external(const std::string& name, const Extents& dims,
                            const std::string& location, const std::string& offset = "0") {
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return field(5, tensor_header(name, dims) + entry("location", location) +
                      entry("offset", offset) + field(14, 1));
}

/// A length of -1 is symbolic.
inline std::string input(const std::string& name, const Extents& dims, DType dtype = DType::f32) {
  std::string shape;
  for (const int64_t length : dims)
    shape += field(1, length < 0 ? field(2, "n") : field(1, length));
  return field(11, field(1, name) + field(2, field(1, field(1, type_of(dtype)) + field(2, shape))));
}

inline std::string output(const std::string& name) { return field(12, field(1, name)); }

inline std::string attribute(const std::string& name, int64_t value) {
  return field(5, field(1, name) + field(20, 2) + field(3, value));
}

inline std::string list_attribute(const std::string& name, const Extents& values) {
  return field(5, field(1, name) + field(20, 7) + fields(8, values));
}

inline std::string graph_attribute(const std::string& name, const std::string& graph) {
  return field(5, field(1, name) + field(20, 5) + field(6, graph));
}

/// `more` holds its attributes and its domain. Within a function, a node is field 7.
inline std::string node(const std::string& type, const Names& inputs, const Names& outputs,
                        const std::string& more = "", int number = 1) {
  return field(number, fields(1, inputs) + fields(2, outputs) + field(4, type) + more);
}

inline std::string domain(const std::string& name) { return field(7, name); }

/// From "a" to "b", in the domain "own".
inline std::string function(const std::string& name, const std::string& nodes) {
  return field(25, field(1, name) + field(4, "a") + field(5, "b") + nodes + field(10, "own"));
}

inline std::string model(const std::string& graph, int64_t opset = 17) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset));
}

inline OnnxModel load(const std::string& bytes, const OnnxOptions& options = {}) {
  const TemporaryFolder folder;
  return load_onnx(folder.write("model.onnx", bytes), options);
}

inline Tensors run(const OnnxModel& loaded, const Tensors& feeds) {
  return Executor().compile(loaded.inputs, loaded.outputs)(feeds);
}

}  // namespace weft::onnx_bytes
