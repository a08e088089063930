#include <weft/io/file_errors.h>
#include <weft/onnx/format/message.h>
#include <weft/onnx/format/parse.h>

namespace weft::detail::onnx {
namespace {

// A part may have two bytes in the file, and a hundred times as many in memory.
constexpr int64_t kMostParts = int64_t{1} << 23;

std::string plain_domain(std::string_view domain) {
  return std::string(domain == "ai.onnx" ? "" : domain);
}

Role role_from(std::string_view entry) {
  const auto [key, value] = read_entry(entry);
  if (key == "pkg.torch.export.graph_signature.InputSpec.kind")
    return value == "PARAMETER" ? Role::trainable
           : value == "BUFFER"  ? Role::frozen
                                : Role::constant;
  if (key != kRoleKey) return Role::unmarked;
  return value == kTrainable ? Role::trainable : value == kFrozen ? Role::frozen : Role::constant;
}

void note_role(Role& role, std::string_view entry) {
  if (role == Role::unmarked) role = role_from(entry);
}

// Some exporters write -1 for a dynamic length.
Dim parse_dim(std::string_view message) {
  int64_t length = -1;
  for_each_field<DimField>(message, [&](DimField tag, MessageField& field) {
    if (tag == DimField::value) length = field.integer();
  });
  return length < 0 ? Dim::dynamic() : Dim(length);
}

Shape parse_shape(std::string_view message) {
  std::vector<Dim> dims;
  for_each_field<ShapeField>(message, [&](ShapeField tag, MessageField& field) {
    if (tag == ShapeField::dim) dims.push_back(parse_dim(field.bytes()));
    if (dims.size() > Shape::kMaxRank) fail("it has more than {} axes", Shape::kMaxRank);
  });
  return dims;
}

void parse_type(std::string_view message, Port& port) {
  for_each_field<TypeField>(message, [&](TypeField kind, MessageField& tensor) {
    if (kind != TypeField::tensor) return;
    for_each_field<TensorTypeField>(tensor.bytes(), [&](TensorTypeField tag, MessageField& field) {
      if (tag == TensorTypeField::element) port.type = field.integer();
      if (tag == TensorTypeField::shape) port.shape = parse_shape(field.bytes());
    });
  });
}

Port parse_port(std::string_view message) {
  Port port;
  for_each_field<PortField>(message, [&](PortField tag, MessageField& field) {
    if (tag == PortField::name) port.name = field.text();
    if (tag == PortField::type)
      with_part("value", port.name, [&] { parse_type(field.bytes(), port); });
  });
  return port;
}

void parse_role(std::string_view value_info, std::map<std::string_view, Role>& roles) {
  std::string_view name;
  Role role = Role::unmarked;
  for_each_field<PortField>(value_info, [&](PortField tag, MessageField& field) {
    if (tag == PortField::name) name = field.bytes();
    if (tag == PortField::metadata) note_role(role, field.bytes());
  });
  if (role != Role::unmarked) roles[name] = role;
}

StoredTensor parse_tensor(std::string_view message) {
  StoredTensor tensor{.message = message};
  for_each_field<TensorField>(message, [&](TensorField tag, MessageField& field) {
    if (tag == TensorField::name) tensor.name = field.text();
    if (tag == TensorField::metadata) note_role(tensor.role, field.bytes());
  });
  return tensor;
}

void parse_opset(std::string_view message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for_each_field<OpsetField>(message, [&](OpsetField tag, MessageField& field) {
    if (tag == OpsetField::domain) domain = plain_domain(field.bytes());
    if (tag == OpsetField::version) version = field.integer();
  });
  opsets[domain] = std::max(opsets[domain], version);
}

class Parser {
 public:
  Model model(std::string_view message) {
    Model model;
    bool has_graph = false;
    fields<ModelField>(message, [&](ModelField tag, MessageField& field) {
      if (tag == ModelField::producer) model.producer = field.text();
      if (tag == ModelField::graph) graph(field.bytes(), model.graph);
      if (tag == ModelField::opset) parse_opset(field.bytes(), model.opsets);
      if (tag == ModelField::function) function(field.bytes(), model);
      has_graph = has_graph || tag == ModelField::graph;
    });
    if (!has_graph) fail("it is truncated, or no ONNX file: it has no graph");
    if (model.opsets.empty()) fail("it is truncated, or no ONNX file: it names no opset");
    return model;
  }

 private:
  template <class Tag, class Visit>
  void fields(std::string_view message, const Visit& visit) {
    for_each_field<Tag>(message, [&](Tag tag, MessageField& field) {
      visit(tag, field);
      if (field.was_taken() && ++parts_ > kMostParts)
        fail("its graph has more parts than the limit of {}", kMostParts);
    });
  }

  void graph(std::string_view message, Graph& result) {
    if (depth_++ > kDeepestNesting)
      fail("its graphs are nested more than {} deep", kDeepestNesting);
    std::map<std::string_view, Role> roles;
    fields<GraphField>(message, [&](GraphField tag, MessageField& field) {
      if (tag == GraphField::node) result.operations.push_back(operation(field.bytes()));
      if (tag == GraphField::initializer)
        result.initializers.push_back(parse_tensor(field.bytes()));
      if (tag == GraphField::input) result.inputs.push_back(parse_port(field.bytes()));
      if (tag == GraphField::output) result.outputs.push_back(parse_port(field.bytes()));
      if (tag == GraphField::value_info) parse_role(field.bytes(), roles);
      if (tag == GraphField::sparse_initializer) fail("sparse initializers are not supported");
    });
    for (StoredTensor& initializer : result.initializers) {
      if (roles.contains(initializer.name)) initializer.role = roles.at(initializer.name);
    }
    --depth_;
  }

  Operation operation(std::string_view message) {
    Operation result;
    fields<NodeField>(message, [&](NodeField tag, MessageField& field) {
      if (tag == NodeField::input) result.inputs.push_back(field.text());
      if (tag == NodeField::output) result.outputs.push_back(field.text());
      if (tag == NodeField::name) result.name = field.text();
      if (tag == NodeField::op_type) result.type = field.text();
      if (tag == NodeField::attribute) attribute(field.bytes(), result.attributes);
      if (tag == NodeField::domain) result.domain = plain_domain(field.bytes());
      if (tag == NodeField::overload) result.overload = field.text();
    });
    if (result.type.empty()) fail("it is damaged: a node has no op");
    return result;
  }

  // Writers may leave out a value that is 0 or empty, so it is the kind that says what it holds.
  void attribute(std::string_view message, Attributes& attributes) {
    using Field = AttributeField;
    std::string name;
    std::string reference;
    AttributeKind kind{};
    int64_t integer = 0;
    float real = 0;
    std::string text;
    Extents integers;
    std::vector<float> reals;
    Names texts;
    std::string_view inner;
    fields<Field>(message, [&](Field tag, MessageField& field) {
      if (tag == Field::name) name = field.text();
      if (tag == Field::reference) reference = field.text();
      if (tag == Field::kind) kind = static_cast<AttributeKind>(field.integer());
      if (tag == Field::integer) integer = field.integer();
      if (tag == Field::real) field.for_each<float>([&](float value) { real = value; });
      if (tag == Field::text) text = field.text();
      if (tag == Field::integers)
        field.for_each<int64_t>([&](int64_t x) { integers.push_back(x); });
      if (tag == Field::reals) field.for_each<float>([&](float x) { reals.push_back(x); });
      if (tag == Field::texts) texts.push_back(field.text());
      if (tag == Field::tensor || tag == Field::graph) inner = field.bytes();
    });
    const auto [entry, is_new] = attributes.try_emplace(name);
    if (!is_new) fail("a node has the attribute {} twice", excerpt(name));
    Attribute& value = entry->second;
    if (!reference.empty()) {
      value = Reference{reference};
      return;
    }
    switch (kind) {
      case AttributeKind::integer: value = integer; break;
      case AttributeKind::real: value = real; break;
      case AttributeKind::text: value = std::move(text); break;
      case AttributeKind::integers: value = std::move(integers); break;
      case AttributeKind::reals: value = std::move(reals); break;
      case AttributeKind::texts: value = std::move(texts); break;
      case AttributeKind::tensor: value = parse_tensor(inner); break;
      case AttributeKind::graph:
        graph(inner, *value.emplace<GraphPointer>(std::make_shared<Graph>()));
    }
  }

  void function(std::string_view message, Model& model) {
    using Field = FunctionField;
    LocalFunction result;
    Operation call;
    fields<Field>(message, [&](Field tag, MessageField& field) {
      if (tag == Field::name) call.type = field.text();
      if (tag == Field::domain) call.domain = plain_domain(field.bytes());
      if (tag == Field::overload) call.overload = field.text();
      if (tag == Field::input) result.body.inputs.push_back({field.text()});
      if (tag == Field::output) result.body.outputs.push_back({field.text()});
      if (tag == Field::node) result.body.operations.push_back(operation(field.bytes()));
      if (tag == Field::opset) parse_opset(field.bytes(), result.opsets);
      if (tag == Field::default_attribute) attribute(field.bytes(), result.defaults);
    });
    if (!model.functions.emplace(key_of(call), std::move(result)).second)
      fail("the function {} is defined twice", excerpt(call.type));
  }

  int64_t parts_ = 0;
  int depth_ = 0;
};

}  // namespace

Model parse_model(std::string_view bytes) { return Parser().model(bytes); }

}  // namespace weft::detail::onnx
