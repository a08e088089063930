#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/execution/drawn_ahead.h>
#include <weft/runtime/execution/mismatches.h>
#include <weft/runtime/execution/variable_store.h>

namespace weft::detail {
namespace {

void require_variable(const Node& node) {
  if (!is_variable(node)) fail("expected a variable, not a {}", node.op().name());
}

}  // namespace

std::vector<Variable*> VariableStore::bind(const std::vector<Node>& nodes) {
  const std::scoped_lock lock(mutex_);
  adopt(nodes);
  if (!nodes.empty()) {
    contents_.has_functions = true;
    contents_.waiting.must_be_complete = false;
  }
  std::vector<Variable*> variables;
  variables.reserve(nodes.size());
  for (const Node& node : nodes) variables.push_back(&contents_.variables.at(name_of(node)));
  return variables;
}

Tensor VariableStore::get(const Node& node) {
  require_variable(node);
  return with_contents(Access::Mode::read, [&](Contents& contents) {
    adopt({&node, 1});
    return contents.variables.at(name_of(node)).tensor.read();
  });
}

void VariableStore::set(const Node& node, const Tensor& value) {
  require_variable(node);
  require_fit(node, value, "set");
  with_contents(Access::Mode::write, [&](Contents& contents) {
    const std::map<std::string, Node> fresh = new_among({&node, 1});
    if (fresh.empty()) return contents.variables.at(name_of(node)).write(value);
    require_waiting_entries_fit(fresh, false);
    add(node, DeviceTensor(backend_, value.clone()));
  });
}

void VariableStore::set_all(std::span<const Node> nodes, std::span<const Tensor> values) {
  with_contents(Access::Mode::write, [&](Contents& contents) {
    const std::map<std::string, Node> fresh = new_among(nodes);
    // All that may run out of memory comes before the first change.
    std::map<std::string, DeviceTensor> first_values;
    for (size_t index = 0; index < nodes.size(); ++index) {
      const std::string& name = name_of(nodes[index]);
      const Tensor& value = values[index];
      if (!fresh.contains(name)) {
        contents.variables.at(name).tensor.own();
        continue;
      }
      first_values.emplace(name,
                           DeviceTensor(backend_, value.is_sole_owner() ? value : value.clone()));
    }
    for (size_t index = 0; index < nodes.size(); ++index) {
      const std::string& name = name_of(nodes[index]);
      if (fresh.contains(name)) {
        add(nodes[index], first_values.at(name));
      } else {
        contents.variables.at(name).write(values[index]);
      }
    }
  });
}

Access VariableStore::access(Access::Mode mode) {
  return {users_, mode,
          "the executor's variables are in use: nothing else may read or write them while one "
          "call changes them"};
}

std::map<std::string, Node> VariableStore::new_among(std::span<const Node> nodes) const {
  std::map<std::string, Node> fresh;
  for (const Node& node : nodes) {
    const std::string& name = name_of(node);
    const auto stored = contents_.variables.find(name);
    const bool is_stored = stored != contents_.variables.end();
    const Node& namesake =
        is_stored ? stored->second.node : fresh.emplace(name, node).first->second;
    if (!namesake.is(node) && !(is_draw(namesake) && is_draw(node))) {
      throw error_at(node.origin(), fmt::format("another variable is named '{}' too", name));
    }
  }
  return fresh;
}

void VariableStore::adopt(std::span<const Node> nodes) {
  const std::map<std::string, Node> fresh = new_among(nodes);
  require_waiting_entries_fit(fresh, contents_.waiting.must_be_complete);
  std::map<std::string, DeviceTensor> first_values;
  std::vector<Node> unrestored;
  for (const auto& [name, node] : fresh) {
    if (!contents_.waiting.by_name.contains(name)) unrestored.push_back(node);
  }
  std::map<std::string, Tensor> drawn = drawn_ahead(unrestored, seed_, threads_);
  for (const auto& [name, node] : fresh) {
    if (contents_.variables.contains(name)) continue;
    if (const auto value = drawn.extract(name)) {
      first_values.emplace(name, DeviceTensor(backend_, value.mapped()));
      continue;
    }
    const auto entry = contents_.waiting.by_name.find(name);
    const bool is_restored = entry != contents_.waiting.by_name.end();
    first_values.emplace(name,
                         is_restored ? DeviceTensor(backend_, entry->second) : initial_value(node));
  }
  // An initializer may have asked for some of them meanwhile, and those keep the value that it saw.
  for (const auto& [name, node] : new_among(nodes)) add(node, first_values.at(name));
}

void VariableStore::require_waiting_entries_fit(const std::map<std::string, Node>& fresh,
                                                bool must_be_complete) const {
  Mismatches mismatches;
  for (const auto& [name, node] : fresh) {
    const auto entry = contents_.waiting.by_name.find(name);
    if (entry != contents_.waiting.by_name.end()) {
      mismatches.compare(node, entry->second.shape(), entry->second.dtype());
    } else if (must_be_complete && leaf_info(node)->persistent) {
      mismatches.missing(name);
    }
  }
  mismatches.throw_if_any("the restored state does not fit");
}

DeviceTensor VariableStore::initial_value(const Node& node) {
  const LeafInfo& info = *leaf_info(node);
  if (!being_initialized_.insert(info.name).second)
    fail("the initializer of '{}' needs the value of that variable itself", info.name);
  const auto finish = [&](const std::string* name) { being_initialized_.erase(*name); };
  const std::unique_ptr<const std::string, decltype(finish)> initializing(&info.name, finish);
  try {
    const Tensor value = info.initializer(node.shape(), node.dtype(), seed_for(seed_, info.name));
    require_fit(node, value, "its initializer");
    if (info.has_snapshot) return DeviceTensor::sharing(backend_, value);
    return {backend_, value.is_sole_owner() ? value : value.clone()};
  } catch (const Error& error) {
    throw error_at(node.origin(), error.what());
  }
}

void VariableStore::add(const Node& node, const DeviceTensor& tensor) {
  contents_.variables.emplace(name_of(node), Variable{node, tensor});
  contents_.waiting.by_name.erase(name_of(node));
}

}  // namespace weft::detail
