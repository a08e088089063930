#include <weft/runtime/execution/rank_sync.h>

#include <algorithm>

namespace weft::detail {
namespace {

void copy_from_first_rank(Variable& variable, std::span<std::byte> staging, Backend& backend,
                          Channel& channel) {
  const DeviceTensor& tensor = variable.tensor;
  const bool is_source = channel.place().rank == 0;
  if (!is_source) ++variable.version;
  for (size_t done = 0; done < tensor.bytes(); done += staging.size()) {
    const std::span piece = staging.first(std::min(staging.size(), tensor.bytes() - done));
    if (is_source) backend.download(tensor.address() + done, piece);
    channel.broadcast(piece, 0);
    if (!is_source) backend.upload(piece, tensor.address() + done);
  }
}

}  // namespace

bool SharedVersions::any_may_differ(std::span<Variable* const> variables) const {
  return std::ranges::any_of(variables,
                             [&](const Variable* variable) { return may_differ(*variable); });
}

void SharedVersions::note_equal(std::span<Variable* const> variables) {
  for (const Variable* variable : variables) versions_[variable] = variable->version;
}

void SharedVersions::make_equal(std::span<Variable* const> variables, Backend& backend,
                                Channel& channel) {
  const size_t count = variables.size();
  std::vector<std::byte> own(count);
  for (size_t index = 0; index < count; ++index)
    own[index] = std::byte{may_differ(*variables[index])};
  std::vector<std::byte> flags(count * channel.place().ranks);
  channel.all_gather(own, flags);
  for (size_t at = count; at < flags.size(); ++at) flags[at % count] |= flags[at];

  std::vector<std::byte> staging(size_t{1} << 20);
  for (size_t index = 0; index < count; ++index) {
    if (flags[index] != std::byte{0})
      copy_from_first_rank(*variables[index], staging, backend, channel);
  }
  note_equal(variables);
}

bool SharedVersions::may_differ(const Variable& variable) const {
  const auto shared = versions_.find(&variable);
  return shared == versions_.end() || shared->second != variable.version;
}

}  // namespace weft::detail
