#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/execution/mismatches.h>
#include <weft/runtime/execution/saved_state.h>

namespace weft::detail {
namespace {

using Contents = VariableStore::Contents;

// Whether an entry without a variable is kept for one that may come.
bool may_wait(const Contents& contents, const std::string& name) {
  return !contents.has_functions || contents.waiting.by_name.contains(name);
}

void require_restorable(const Contents& contents, const State& state,
                        const RestoreOptions& options) {
  Mismatches mismatches;
  for (const auto& [name, variable] : contents.variables) {
    const bool is_expected = leaf_info(variable.node)->persistent && !options.allow_missing;
    if (is_expected && !state.contains(name)) mismatches.missing(name);
  }
  for (const auto& [name, value] : state) {
    if (!value.has_value()) fail("restore: the entry '{}' holds nothing", name);
    if (const auto stored = contents.variables.find(name); stored != contents.variables.end()) {
      mismatches.compare(stored->second.node, value.shape(), value.dtype());
    } else if (!may_wait(contents, name) && !options.allow_extra) {
      mismatches.extra(name);
    }
  }
  mismatches.throw_if_any("restore");
}

}  // namespace

State state_of(VariableStore& store) {
  return store.with_contents(Access::Mode::read, [](const Contents& contents) {
    State state;
    for (const auto& [name, entry] : contents.waiting.by_name) state.emplace(name, entry.clone());
    for (const auto& [name, variable] : contents.variables) {
      if (leaf_info(variable.node)->persistent) state.emplace(name, variable.tensor.read());
    }
    return state;
  });
}

void restore_state(VariableStore& store, const State& state, const RestoreOptions& options) {
  store.with_contents(Access::Mode::write, [&](Contents& contents) {
    require_restorable(contents, state, options);
    // All that may run out of memory comes before the first change.
    WaitingEntries waiting = options.allow_missing ? contents.waiting : WaitingEntries{};
    waiting.must_be_complete = !contents.has_functions && !options.allow_missing;
    for (const auto& [name, value] : state) {
      if (contents.variables.contains(name) || !may_wait(contents, name)) continue;
      waiting.by_name.insert_or_assign(name, value.clone());
    }
    for (auto& [name, variable] : contents.variables) {
      if (state.contains(name)) variable.tensor.own();
    }
    for (auto& [name, variable] : contents.variables) {
      if (state.contains(name)) variable.write(state.at(name));
    }
    contents.waiting = std::move(waiting);
  });
}

}  // namespace weft::detail
