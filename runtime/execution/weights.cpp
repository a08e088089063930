#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/traversal.h>
#include <weft/runtime/execution/mismatches.h>
#include <weft/runtime/execution/weights.h>

#include <algorithm>

namespace weft::detail {
namespace {

using VariablesByName = std::map<std::string, Node>;

VariablesByName weights_under(const std::vector<Node>& nodes) {
  VariablesByName found;
  const auto note = [&](const Node& variable) {
    if (!found.emplace(name_of(variable), variable).first->second.is(variable))
      fail("two different variables are named '{}'", name_of(variable));
  };
  for (const Node& node :
       topological_order(nodes, [](const Node&, size_t) { return true; }).nodes) {
    if (!is_variable(node) || is_draw(node) || !leaf_info(node)->persistent) continue;
    note(node);
    std::ranges::for_each(leaf_info(node)->companions, note);
  }
  return found;
}

void require_valid_ties(const TiedNames& tied, const VariablesByName& variables) {
  for (const auto& [second_name, name] : tied) {
    if (!variables.contains(name))
      fail("'{}' is tied to '{}', which is no variable", second_name, name);
    if (variables.contains(second_name))
      fail("'{}' is tied, but is a variable itself", second_name);
  }
}

bool are_equal(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::ranges::equal(a.bytes(), b.bytes());
}

// Two entries may come to have one name, if they hold the same.
State renamed(State&& state, const LoadOptions& options) {
  State entries;
  for (auto& [given_name, value] : state) {
    if (!value.has_value()) fail("the entry '{}' holds nothing", given_name);
    std::string name = given_name;
    if (name.starts_with(options.strip_prefix)) name.erase(0, options.strip_prefix.size());
    if (options.tied.contains(name)) name = options.tied.at(name);
    if (entries.contains(name) && !are_equal(entries.at(name), value))
      fail("two entries with different values stand for '{}', one of them '{}'", name, given_name);
    entries.insert_or_assign(name, std::move(value));
  }
  return entries;
}

}  // namespace

LoadReport load_weights(VariableStore& store, const std::vector<Node>& nodes, State state,
                        const LoadOptions& options) {
  const VariablesByName variables = weights_under(nodes);
  if (variables.empty()) fail("the nodes have no variables");
  if (state.empty()) fail("the state has no entries");
  require_valid_ties(options.tied, variables);
  State entries = renamed(std::move(state), options);

  LoadReport report;
  Mismatches mismatches;
  for (const auto& [name, variable] : variables) {
    const auto entry = entries.find(name);
    (entry != entries.end() ? report.loaded : report.missing).push_back(name);
    if (entry == entries.end()) {
      if (!options.allow_missing) mismatches.missing(name);
      continue;
    }
    const Tensor& value = entry->second;
    const bool converts = is_float(value.dtype()) && is_float(variable.dtype());
    if (!converts || value.shape() != variable.shape())
      mismatches.compare(variable, value.shape(), value.dtype());
  }
  for (const auto& [name, value] : entries) {
    if (variables.contains(name)) continue;
    report.extra.push_back(name);
    if (!options.allow_extra) mismatches.extra(name);
  }
  if (report.loaded.empty()) {
    fail(
        "no name matches: the {} variables have names like '{}', and the {} entries like '{}' (see "
        "strip_prefix)",
        variables.size(), report.missing[0], entries.size(), report.extra[0]);
  }
  mismatches.throw_if_any("the weights do not fit");

  std::vector<Node> loaded;
  std::vector<Tensor> values;
  for (const std::string& name : report.loaded) {
    loaded.push_back(variables.at(name));
    Tensor value = std::move(entries.at(name));
    const DType dtype = loaded.back().dtype();
    values.push_back(value.dtype() == dtype ? std::move(value) : value.astype(dtype));
  }
  store.set_all(loaded, values);
  return report;
}

State weights_of(VariableStore& store, const std::vector<Node>& nodes,
                 const WeightsOptions& options) {
  const VariablesByName variables = weights_under(nodes);
  require_valid_ties(options.tied, variables);
  const Access between_steps = store.access(Access::Mode::read);
  State state;
  for (const auto& [name, variable] : variables) state.emplace(name, store.get(variable));
  for (const auto& [second_name, name] : options.tied) state.emplace(second_name, state.at(name));
  return state;
}

}  // namespace weft::detail
