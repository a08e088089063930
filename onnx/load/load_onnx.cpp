#include <weft/autodiff/backward.h>
#include <weft/graph/leaves.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/format/model_file.h>
#include <weft/onnx/format/parse.h>
#include <weft/onnx/load/initializers.h>
#include <weft/onnx/load/scope.h>
#include <weft/onnx/load/survey.h>
#include <weft/onnx/load/table.h>
#include <weft/ops/detail/reshape_op.h>

namespace weft {

struct detail::onnx::NamedValues {
  Names names;
  std::unordered_map<std::string, Node> nodes;
  std::unordered_set<Node> bypassed;
};

namespace {

// An exporter may have built a fixed length into the graph, so another one could go wrong quietly.
Node fitted_to_port(const Node& x, const detail::onnx::Port& port) {
  const DType dtype = detail::onnx::dtype_for_type(port.type);
  const std::string name = detail::excerpt(port.name);
  if (x.dtype() != dtype)
    detail::fail("the input {} is {}, but gets {}; use cast", name, dtype, x.dtype());
  if (port.shape.contains(x.shape())) return x;
  return detail::require_shape({x}, [name, declared = port.shape](const ShapeContext& context) {
    const std::optional<Shape> shape = unify(context.shape(0), declared);
    if (!shape)
      detail::fail("the input {} has the shape {}, but gets {}", name, declared, context.shape(0));
    return *shape;
  });
}

}  // namespace

OnnxModel load_onnx(const std::filesystem::path& path, const OnnxOptions& options,
                    SourceLocation location) {
  using namespace detail::onnx;
  return detail::with_file("load_onnx", path, [&] {
    const detail::OriginScope origin({"load_onnx", location});
    ModelFile file(path);
    const auto loaded =
        std::make_shared<LoadedFile>(LoadedFile{options, parse_model(file.bytes())});
    survey(loaded->model);
    file.read_tensors(loaded->model);
    make_leaves(loaded->model, options);

    OnnxModel model;
    model.file_ = loaded;
    for (const Port& input : loaded->model.graph.inputs)
      model.inputs.push_back(placeholder(input.name, input.shape, dtype_for_type(input.type)));
    model.build(location);
    return model;
  });
}

void OnnxModel::build(SourceLocation location) {
  using namespace detail::onnx;
  Build shared{*file_, location};
  Scope scope(shared);
  outputs = scope.run(file_->model.graph, inputs);
  NamedValues values{scope.names(), {}, std::move(shared.bypassed)};
  for (const std::string& name : values.names) values.nodes.emplace(name, *scope.find(name));
  values_ = std::make_shared<NamedValues>(std::move(values));
}

void OnnxModel::require_loaded() const {
  if (!file_) detail::fail("the OnnxModel is empty: it is default-constructed or moved from");
}

Node OnnxModel::value(const std::string& name, SourceLocation location) const {
  return detail::call("OnnxModel::value", location, [&] {
    require_loaded();
    const auto found = values_->nodes.find(name);
    if (found == values_->nodes.end())
      detail::fail("the model has no value {}; value_names() lists those that it has",
                   detail::excerpt(name));
    if (!values_->bypassed.contains(found->second)) return found->second;
    return detail::bypassed(
        found->second,
        fmt::format("{} lies within ops that were merged; load the model with merge_ops off",
                    detail::excerpt(name)));
  });
}

std::vector<std::string> OnnxModel::value_names() const {
  require_loaded();
  return values_->names;
}

OnnxModel OnnxModel::on(const std::vector<Node>& others, SourceLocation location) const {
  return detail::call("OnnxModel", location, [&] {
    require_loaded();
    const auto& ports = file_->model.graph.inputs;
    if (others.size() != ports.size())
      detail::fail("the model takes {} inputs, but was given {}", ports.size(), others.size());
    OnnxModel model;
    model.file_ = file_;
    for (const Node& x : others)
      model.inputs.push_back(fitted_to_port(x, ports[model.inputs.size()]));
    model.build(location);
    return model;
  });
}

std::vector<Node> OnnxModel::operator()(const std::vector<Node>& others,
                                        SourceLocation location) const {
  return on(others, location).outputs;
}

std::vector<std::string> onnx_ops() {
  std::vector<std::string> types;
  for (const auto& [type, entry] : detail::onnx::op_table()) types.push_back(type);
  return types;
}

}  // namespace weft
