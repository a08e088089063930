#include <weft/graph/memory.h>
#include <weft/io/replace_file.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/format/fields.h>
#include <weft/onnx/format/model_file.h>
#include <weft/onnx/format/parse.h>
#include <weft/onnx/format/write.h>

#include <protozero/pbf_writer.hpp>

#include <deque>

namespace weft::detail::onnx {
namespace {

namespace fs = std::filesystem;

// The first with metadata on tensors.
constexpr int64_t kIrVersion = 10;

// Each message is built as a string of its own, since protozero drops an inner one that is empty.
template <class Tag>
class Encoder {
 public:
  Encoder& add(Tag tag, int64_t value) {
    protozero::pbf_writer(bytes_).add_int64(static_cast<uint32_t>(tag), value);
    return *this;
  }
  Encoder& add(Tag tag, float value) {
    protozero::pbf_writer(bytes_).add_float(static_cast<uint32_t>(tag), value);
    return *this;
  }
  Encoder& add(Tag tag, std::string_view value) {
    announce(tag, std::ssize(value));
    bytes_ += value;
    return *this;
  }
  template <class T>
  Encoder& add(Tag tag, const std::vector<T>& values) {
    for (const T& value : values) add(tag, value);
    return *this;
  }
  /// Starts a field whose bytes will follow this message's.
  Encoder& announce(Tag tag, int64_t length) {
    const auto kind = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
    protozero::add_varint_to_buffer(&bytes_, static_cast<uint32_t>(tag) << 3 | kind);
    protozero::add_varint_to_buffer(&bytes_, length);
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// The bytes of a file. It refers to the weights, and keeps the rest.
class Pieces {
 public:
  void add(std::span<const std::byte> bytes) {
    spans_.push_back(bytes);
    size_ += std::ssize(bytes);
  }
  void add(std::string text) {
    add(std::as_bytes(std::span(texts_.emplace_back(std::move(text)))));
  }

  int64_t size() const { return size_; }
  const std::vector<std::span<const std::byte>>& spans() const { return spans_; }

 private:
  std::deque<std::string> texts_;
  std::vector<std::span<const std::byte>> spans_;
  int64_t size_ = 0;
};

std::string encode_entry(std::string_view key, std::string_view value) {
  return Encoder<EntryField>().add(EntryField::key, key).add(EntryField::value, value).bytes();
}

Encoder<TensorField> encode_header(const StoredTensor& tensor) {
  Encoder<TensorField> header;
  header.add(TensorField::dims, tensor.value.shape().extents())
      .add(TensorField::type, type_for_dtype(tensor.value.dtype()))
      .add(TensorField::name, tensor.name);
  if (tensor.role == Role::unmarked) return header;
  const std::string_view role = tensor.role == Role::trainable ? kTrainable
                                : tensor.role == Role::frozen  ? kFrozen
                                                               : kConstant;
  return header.add(TensorField::metadata, encode_entry(kRoleKey, role));
}

std::string encode_tensor(const StoredTensor& tensor) {
  const std::span<const std::byte> bytes = tensor.value.bytes();
  const std::string_view elements(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return encode_header(tensor).add(TensorField::raw_data, elements).bytes();
}

std::string encode_port(const Port& port) {
  Encoder<TensorTypeField> tensor;
  tensor.add(TensorTypeField::element, port.type);
  if (port.shape.has_rank()) {
    Encoder<ShapeField> shape;
    for (int axis = 0; axis < port.shape.rank(); ++axis) {
      Encoder<DimField> length;
      if (port.shape[axis].is_fixed()) {
        length.add(DimField::value, port.shape[axis].value());
      } else {
        length.add(DimField::symbol, fmt::format("{}_dim{}", port.name, axis));
      }
      shape.add(ShapeField::dim, length.bytes());
    }
    tensor.add(TensorTypeField::shape, shape.bytes());
  }
  const std::string type = Encoder<TypeField>().add(TypeField::tensor, tensor.bytes()).bytes();
  return Encoder<PortField>().add(PortField::name, port.name).add(PortField::type, type).bytes();
}

std::string encode_graph(const Graph& graph);

std::string encode_attribute(const std::string& name, const Attribute& attribute) {
  using Field = AttributeField;
  using Kind = AttributeKind;
  Encoder<Field> message;
  message.add(Field::name, name);
  const auto add = [&](Kind kind, Field field, const auto& value) {
    message.add(Field::kind, static_cast<int64_t>(kind)).add(field, value);
  };
  if (const auto* x = std::get_if<int64_t>(&attribute)) add(Kind::integer, Field::integer, *x);
  if (const auto* x = std::get_if<float>(&attribute)) add(Kind::real, Field::real, *x);
  if (const auto* x = std::get_if<std::string>(&attribute)) add(Kind::text, Field::text, *x);
  if (const auto* x = std::get_if<Extents>(&attribute)) add(Kind::integers, Field::integers, *x);
  if (const auto* x = std::get_if<std::vector<float>>(&attribute))
    add(Kind::reals, Field::reals, *x);
  if (const auto* x = std::get_if<Names>(&attribute)) add(Kind::texts, Field::texts, *x);
  if (const auto* x = std::get_if<StoredTensor>(&attribute))
    add(Kind::tensor, Field::tensor, encode_tensor(*x));
  if (const auto* x = std::get_if<GraphPointer>(&attribute))
    add(Kind::graph, Field::graph, encode_graph(**x));
  return message.bytes();
}

// Without the initializers.
std::string encode_graph(const Graph& graph) {
  Encoder<GraphField> message;
  for (const Operation& operation : graph.operations) {
    Encoder<NodeField> node;
    node.add(NodeField::input, operation.inputs)
        .add(NodeField::output, operation.outputs)
        .add(NodeField::op_type, operation.type);
    for (const auto& [name, attribute] : operation.attributes)
      node.add(NodeField::attribute, encode_attribute(name, attribute));
    message.add(GraphField::node, node.bytes());
  }
  message.add(GraphField::name, "graph");
  for (const Port& input : graph.inputs) message.add(GraphField::input, encode_port(input));
  for (const Port& output : graph.outputs) message.add(GraphField::output, encode_port(output));
  return message.bytes();
}

void add_initializer(Pieces& graph, const std::string& header,
                     std::span<const std::byte> elements) {
  const int64_t length = std::ssize(header) + std::ssize(elements);
  graph.add(Encoder<GraphField>().announce(GraphField::initializer, length).bytes() + header);
  graph.add(elements);
}

// Without a `location`, all of them stay in the graph.
void add_initializers(const Graph& source, const std::string& location, Pieces& graph,
                      Pieces& data) {
  // Small tensors may hold shapes, which other programs need before they read any external data.
  constexpr int64_t kLeastExternal = 1024;
  constexpr int64_t kPage = 4096;
  for (const StoredTensor& tensor : source.initializers) {
    const std::span<const std::byte> elements = tensor.value.bytes();
    Encoder<TensorField> header = encode_header(tensor);
    if (location.empty() || std::ssize(elements) < kLeastExternal) {
      header.announce(TensorField::raw_data, std::ssize(elements));
      add_initializer(graph, header.bytes(), elements);
      continue;
    }
    data.add(std::string(round_up(data.size(), kPage) - data.size(), '\0'));
    header.add(TensorField::data_location, kExternal)
        .add(TensorField::external_data, encode_entry("location", location))
        .add(TensorField::external_data, encode_entry("offset", std::to_string(data.size())))
        .add(TensorField::external_data, encode_entry("length", std::to_string(elements.size())));
    add_initializer(graph, header.bytes(), {});
    data.add(elements);
  }
}

std::string encode_start(const Model& model, int64_t graph_bytes) {
  Encoder<ModelField> start;
  start.add(ModelField::ir_version, kIrVersion).add(ModelField::producer, model.producer);
  for (const auto& [domain, version] : model.opsets) {
    Encoder<OpsetField> opset;
    opset.add(OpsetField::domain, domain).add(OpsetField::version, version);
    start.add(ModelField::opset, opset.bytes());
  }
  return start.announce(ModelField::graph, graph_bytes).bytes();
}

// Nothing if there is no model at `path`.
std::set<std::string> data_files_of(const fs::path& path) {
  try {
    const ModelFile file(path);
    Model model = parse_model(file.bytes());
    return ModelFile::external_files(model);
  } catch (const Error&) {
    return {};
  }
}

// Two files cannot be replaced at once, so the new data takes a name that the old model does not
// use.
std::string unused_data_name(const std::string& stem, const std::set<std::string>& used) {
  std::string name = stem;
  for (int number = 2; used.contains(name); ++number) name = stem + std::to_string(number);
  return name;
}

}  // namespace

void write_model(const fs::path& path, const Model& model, int64_t external_above) {
  Pieces graph;
  Pieces data;
  graph.add(encode_graph(model.graph));
  int64_t weights = 0;
  for (const StoredTensor& tensor : model.graph.initializers)
    weights += std::ssize(tensor.value.bytes());
  const std::string stem = path.filename().string() + ".data";
  const std::set<std::string> old_files = data_files_of(path);
  const bool is_split = weights > std::min(external_above, kLargestFile - graph.size());
  const std::string location = is_split ? unused_data_name(stem, old_files) : "";
  add_initializers(model.graph, location, graph, data);

  const std::string start = encode_start(model, graph.size());
  if (std::ssize(start) + graph.size() > kLargestFile)
    fail("it would have {} bytes, and an ONNX file has under 2 GiB", graph.size());
  std::vector<std::span<const std::byte>> spans{std::as_bytes(std::span(start))};
  spans.insert(spans.end(), graph.spans().begin(), graph.spans().end());
  if (data.size() > 0) replace_file(path.parent_path() / location, data.spans());
  replace_file(path, spans);

  // Only these two names are surely this model's own.
  std::error_code ignored;
  for (const std::string& name : {stem, stem + "2"}) {
    if (old_files.contains(name)) fs::remove(path.parent_path() / name, ignored);
  }
}

}  // namespace weft::detail::onnx
