#include <weft/io/file_errors.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/format/order.h>
#include <weft/onnx/load/survey.h>
#include <weft/onnx/load/table.h>

namespace weft::detail::onnx {
namespace {

// Functions that call each other twice make a short file into a graph of any size.
constexpr int64_t kMostOperations = int64_t{1} << 20;

std::optional<int64_t> opset_of(const std::string& domain, const Model& model,
                                const LocalFunction* function) {
  if (function != nullptr && function->opsets.contains(domain)) return function->opsets.at(domain);
  return model.opsets.contains(domain) ? std::optional(model.opsets.at(domain)) : std::nullopt;
}

void require_defined(Graph& graph) {
  const std::set<std::string> undefined = sort_operations(graph);
  if (!undefined.empty()) fail("the name {} is used, but not defined", excerpt(*undefined.begin()));
}

class Survey {
 public:
  explicit Survey(Model& model) : model_(model) {}

  void run() {
    visit(model_.graph, nullptr, 0);
    if (unsupported_.empty()) return;
    Names list;
    for (const auto& [op, count] : unsupported_) {
      list.push_back(
          fmt::format("{} ({}, {} {})", op.first, op.second, count, count == 1 ? "node" : "nodes"));
    }
    fail("these ops are not supported: {}", fmt::join(list, ", "));
  }

 private:
  /// Of a graph once its calls are written out.
  struct Extent {
    int64_t operations = 0;
    int depth = 0;
  };

  static void require_depth(int depth) {
    if (depth > kDeepestNesting)
      fail("its graphs and functions are nested more than {} deep", kDeepestNesting);
  }

  Extent visit(const Graph& graph, const LocalFunction* within, int depth) {
    require_depth(depth);
    Extent extent;
    const auto add = [&](const Extent& inner, int64_t times) {
      extent.operations += times * inner.operations;
      extent.depth = std::max(extent.depth, inner.depth + 1);
    };
    for (const Operation& operation : graph.operations) {
      const auto called = model_.functions.find(key_of(operation));
      if (called != model_.functions.end()) {
        add(visit_function(operation, called->second, depth + 1), 1);
      } else {
        note_support(operation, within);
      }
      // A loop that stacks results may be built once more, to count its steps.
      const bool stacks =
          operation.type == "Loop" && operation.outputs.size() + 2 > operation.inputs.size();
      for (const Graph* subgraph : subgraphs_of(operation))
        add(visit(*subgraph, within, depth + 1), stacks ? 2 : 1);
      if (++extent.operations > kMostOperations)
        fail("with its functions written out, it has more than {} nodes", kMostOperations);
    }
    require_depth(depth + extent.depth);
    return extent;
  }

  Extent visit_function(const Operation& call, LocalFunction& function, int depth) {
    const auto is_graph = [](const auto& entry) {
      return std::holds_alternative<GraphPointer>(entry.second);
    };
    if (std::ranges::any_of(call.attributes, is_graph))
      fail("{}: a graph as the attribute of a function is not supported", describe(call));
    const auto [entry, is_new] = functions_.try_emplace(&function);
    std::optional<Extent>& extent = entry->second;
    if (is_new) {
      if (std::ranges::any_of(function.defaults, is_graph))
        fail("{}: a graph as the attribute of a function is not supported", describe(call));
      with_part("function", call.type, [&] { require_defined(function.body); });
      extent = visit(function.body, &function, depth);
    }
    if (!extent) fail("its functions form a cycle through {}", excerpt(call.type));
    return *extent;
  }

  void note_support(const Operation& operation, const LocalFunction* within) {
    const std::optional<int64_t> opset = opset_of(operation.domain, model_, within);
    if (find_op(operation) == nullptr) {
      const std::string name =
          operation.domain + (operation.domain.empty() ? "" : ".") + operation.type;
      ++unsupported_[{printable(name.substr(0, 100)),
                      opset ? fmt::format("opset {}", *opset) : "no opset"}];
    } else if (!opset) {
      fail("it names no opset for the default domain");
    } else if (*opset < kOldestOpset || *opset > kNewestOpset) {
      fail("it has opset {}, and Weft reads {} to {}; onnx.version_converter changes it", *opset,
           kOldestOpset, kNewestOpset);
    }
  }

  Model& model_;
  std::map<const LocalFunction*, std::optional<Extent>> functions_;  // Empty while it is visited.
  std::map<std::pair<std::string, std::string>, int64_t> unsupported_;
};

}  // namespace

void survey(Model& model) {
  Survey(model).run();
  require_defined(model.graph);
  std::set<std::string_view> initializers;
  for (const StoredTensor& tensor : model.graph.initializers) initializers.insert(tensor.name);
  std::erase_if(model.graph.inputs,
                [&](const Port& input) { return initializers.contains(input.name); });
  for (const Port& input : model.graph.inputs) {
    with_part("input", input.name, [&] {
      if (input.type == 0) fail("it is no tensor; sequences, maps and optionals are not supported");
      dtype_for_type(input.type);
    });
  }
}

int64_t default_opset(const Model& model, const LocalFunction* function) {
  return opset_of("", model, function).value_or(0);
}

}  // namespace weft::detail::onnx
