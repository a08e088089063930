// The parts of an ONNX file that Weft reads and writes, as plain structs.
#pragma once

#include <weft/graph/node.h>
#include <weft/graph/tensor.h>

#include <map>
#include <optional>
#include <string>
#include <variant>

namespace weft::detail::onnx {

using Names = std::vector<std::string>;
using Nodes = std::vector<Node>;

/// Of subgraphs and calls of functions within each other.
constexpr int kDeepestNesting = 30;

/// The producer that Weft names in its own files.
constexpr std::string_view kProducer = "weft";

/// What a file says of an initializer.
enum class Role : uint8_t { unmarked, trainable, frozen, constant };

struct StoredTensor {
  std::string name = {};
  Tensor value = {};  ///< Empty until the weights are read.
  Role role = Role::unmarked;
  std::string_view message = {};  ///< Its bytes in the file, for as long as that is open.
  Node node = {};                 ///< What stands for it in a loaded graph.
};

struct Graph;
using GraphPointer = std::shared_ptr<Graph>;

/// Within a function, the value of this attribute of the call.
struct Reference {
  std::string name;
};

/// `monostate` stands for the kinds that no op of Weft's takes.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Extents,
                               std::vector<float>, Names, StoredTensor, GraphPointer, Reference>;
using Attributes = std::map<std::string, Attribute>;

/// ONNX calls it a node. An empty name stands for an input or an output that is left out.
struct Operation {
  std::string type = {};
  Names inputs = {};
  Names outputs = {};
  Attributes attributes = {};
  std::string name = {};
  std::string domain = {};  ///< Empty for the default one.
  std::string overload = {};
};

/// An input or an output of a graph.
struct Port {
  std::string name = {};
  int64_t type = 0;  ///< Of its elements. It is 0 if that is not given, or this is no tensor.
  Shape shape = Shape::unknown_rank();
};

struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<StoredTensor> initializers;
  std::vector<Operation> operations;
};

/// The version of each domain.
using Opsets = std::map<std::string, int64_t>;

struct LocalFunction {
  Graph body;
  Attributes defaults;
  Opsets opsets;
};

/// The domain, the name and the overload.
using FunctionKey = std::tuple<std::string, std::string, std::string>;

inline FunctionKey key_of(const Operation& call) { return {call.domain, call.type, call.overload}; }

struct Model {
  Graph graph;
  Opsets opsets;
  std::map<FunctionKey, LocalFunction> functions;
  std::string producer;
};

/// The graphs among the attributes of `operation`.
std::vector<Graph*> subgraphs_of(const Operation& operation);

/// The main graph, the functions' bodies and all their subgraphs.
std::vector<Graph*> all_graphs(Model& model);

/// Initializers, and the tensors among attributes.
std::vector<StoredTensor*> all_tensors(Model& model);

/// "the node 'conv1' (Conv)", by its first output if it has no name.
std::string describe(const Operation& operation);

}  // namespace weft::detail::onnx
