#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/execution/variable_store.h>

#include <algorithm>

namespace weft::detail {
namespace {

uint64_t seed_for(uint64_t seed, const std::string& name) {
  return Fingerprint().add(fmt::format("{}/{}", seed, name)).value();
}

// The differences between a state and the variables, gathered so that one error lists them all.
class Mismatches {
 public:
  void missing(const std::string& name) { missing_.push_back(name); }
  void extra(const std::string& name) { extra_.push_back(name); }

  void compare(const Node& variable, const Tensor& value) {
    if (value.dtype() == variable.dtype() && value.shape() == variable.shape()) return;
    misshapen_.push_back(fmt::format("'{}' is {} {} but was given {} {}", name_of(variable),
                                     variable.dtype(), variable.shape(), value.dtype(),
                                     value.shape()));
  }

  void throw_if_any(std::string_view context) const {
    std::vector<std::string> parts = misshapen_;
    if (!missing_.empty()) {
      parts.push_back(fmt::format("missing '{}' (see allow_missing)", fmt::join(missing_, "', '")));
    }
    if (!extra_.empty()) {
      parts.push_back(fmt::format("extra '{}' (see allow_extra)", fmt::join(extra_, "', '")));
    }
    if (!parts.empty()) fail("{}: {}", context, fmt::join(parts, "; "));
  }

 private:
  std::vector<std::string> missing_;
  std::vector<std::string> extra_;
  std::vector<std::string> misshapen_;
};

void require_fit(const Node& variable, const Tensor& value, std::string_view context) {
  Mismatches mismatches;
  mismatches.compare(variable, value);
  mismatches.throw_if_any(context);
}

void require_variable(const Node& node) {
  if (!is_variable(node)) fail("expected a variable, not a {}", node.op().name());
}

}  // namespace

std::vector<std::byte*> VariableStore::bind(const std::vector<Node>& variables) {
  const std::scoped_lock lock(mutex_);
  adopt(variables, awaits_complete_restore_);
  if (!variables.empty()) {
    has_functions_ = true;
    awaits_complete_restore_ = false;
  }
  std::vector<std::byte*> addresses;
  addresses.reserve(variables.size());
  for (const Node& variable : variables) {
    addresses.push_back(slots_.at(name_of(variable)).memory.get());
  }
  return addresses;
}

Tensor VariableStore::get(const Node& variable) {
  require_variable(variable);
  const Access reading = access(Access::Mode::read);
  const std::scoped_lock lock(mutex_);
  adopt({&variable, 1}, awaits_complete_restore_);
  return read(slots_.at(name_of(variable)));
}

void VariableStore::set(const Node& variable, const Tensor& value) {
  require_variable(variable);
  require_fit(variable, value, "set");
  const Access writing = access(Access::Mode::write);
  const std::scoped_lock lock(mutex_);
  adopt({&variable, 1}, false);
  backend_.upload(value.bytes(), slots_.at(name_of(variable)).memory.get());
  slots_.at(name_of(variable)).may_differ = true;
  ++edits_;
}

State VariableStore::state() {
  const Access reading = access(Access::Mode::read);
  const std::scoped_lock lock(mutex_);
  State state;
  for (const auto& [name, value] : unclaimed_) state.emplace(name, value.clone());
  for (const auto& [name, slot] : slots_) {
    if (leaf_info(slot.variable)->persistent) state.emplace(name, read(slot));
  }
  return state;
}

void VariableStore::restore(const State& state, const RestoreOptions& options) {
  const Access writing = access(Access::Mode::write);
  const std::scoped_lock lock(mutex_);
  Mismatches mismatches;
  for (const auto& [name, slot] : slots_) {
    const bool expected = leaf_info(slot.variable)->persistent && !options.allow_missing;
    if (expected && !state.contains(name)) mismatches.missing(name);
  }
  State unclaimed = options.allow_missing ? unclaimed_ : State{};
  for (const auto& [name, value] : state) {
    if (!value.has_value()) fail("restore: the entry '{}' holds nothing", name);
    if (const auto slot = slots_.find(name); slot != slots_.end()) {
      mismatches.compare(slot->second.variable, value);
    } else if (!has_functions_ || unclaimed_.contains(name)) {
      unclaimed[name] = value.clone();
    } else if (!options.allow_extra) {
      mismatches.extra(name);
    }
  }
  mismatches.throw_if_any("restore");

  for (auto& [name, slot] : slots_) {
    if (!state.contains(name)) continue;
    backend_.upload(state.at(name).bytes(), slot.memory.get());
    slot.may_differ = true;
  }
  ++edits_;
  unclaimed_ = std::move(unclaimed);
  awaits_complete_restore_ = !has_functions_ && !options.allow_missing;
}

void VariableStore::note_edit(const Node& variable) {
  const std::scoped_lock lock(mutex_);
  slots_.at(name_of(variable)).may_differ = true;
  ++edits_;
}

void VariableStore::make_equal(std::span<const Node> variables, Channel& channel) {
  const std::scoped_lock lock(mutex_);
  const size_t count = variables.size();
  std::vector<std::byte> own(count);
  std::ranges::transform(variables, own.begin(), [&](const Node& variable) {
    return std::byte{std::exchange(slots_.at(name_of(variable)).may_differ, false)};
  });
  std::vector<std::byte> may_differ(count * channel.place().ranks);
  channel.all_gather(own, may_differ);
  for (size_t at = count; at < may_differ.size(); ++at) may_differ[at % count] |= may_differ[at];

  std::vector<std::byte> staging(size_t{1} << 20);
  for (size_t index = 0; index < count; ++index) {
    if (may_differ[index] == std::byte{0}) continue;
    const Node& variable = variables[index];
    std::byte* const memory = slots_.at(name_of(variable)).memory.get();
    const size_t bytes = variable.shape().element_count().value() * size_of(variable.dtype());
    for (size_t done = 0; done < bytes; done += staging.size()) {
      const std::span piece = std::span(staging).first(std::min(staging.size(), bytes - done));
      if (channel.place().rank == 0) backend_.download(memory + done, piece);
      channel.broadcast(piece, 0);
      if (channel.place().rank != 0) backend_.upload(piece, memory + done);
    }
  }
}

Access VariableStore::access(Access::Mode mode) {
  return {users_, mode,
          "the executor's variables are in use: nothing else may read or write them while one "
          "call changes them"};
}

void VariableStore::adopt(std::span<const Node> variables, bool must_be_restored) {
  std::map<std::string, Slot> fresh;
  Mismatches mismatches;
  for (const Node& variable : variables) {
    const std::string& name = name_of(variable);
    const auto known = slots_.find(name);
    const Slot& slot =
        (known != slots_.end() ? known : fresh.emplace(name, Slot{variable, {}}).first)->second;
    if (!slot.variable.is(variable) && !(is_draw(slot.variable) && is_draw(variable))) {
      throw error_at(variable.origin(), fmt::format("another variable is named '{}' too", name));
    }
    if (known != slots_.end()) continue;
    if (unclaimed_.contains(name)) {
      mismatches.compare(variable, unclaimed_.at(name));
    } else if (must_be_restored && leaf_info(variable)->persistent) {
      mismatches.missing(name);
    }
  }
  mismatches.throw_if_any("the restored state does not fit");

  for (auto& [name, slot] : fresh) {
    const Tensor value = first_value(slot.variable);
    slot.memory = backend_.allocate(std::ssize(value.bytes()));
    backend_.upload(value.bytes(), slot.memory.get());
  }
  for (const auto& [name, slot] : fresh) unclaimed_.erase(name);
  slots_.merge(fresh);
}

Tensor VariableStore::first_value(const Node& variable) const {
  const LeafInfo& info = *leaf_info(variable);
  if (unclaimed_.contains(info.name)) return unclaimed_.at(info.name);
  try {
    Tensor value = info.initializer(variable.shape(), variable.dtype(), seed_for(seed_, info.name));
    require_fit(variable, value, "its initializer");
    return value;
  } catch (const Error& error) {
    throw error_at(variable.origin(), error.what());
  }
}

Tensor VariableStore::read(const Slot& slot) const {
  Tensor value = Tensor::empty(slot.variable.shape(), slot.variable.dtype());
  backend_.download(slot.memory.get(), value.bytes());
  return value;
}

}  // namespace weft::detail
