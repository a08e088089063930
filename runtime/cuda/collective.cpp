#include <weft/runtime/cuda/program.h>
#include <weft/runtime/ranks/team.h>

namespace weft::detail::cuda {

// Both calls work in place, and leave the same bits on every rank.
void emit(const Collective& core, Kernel& kernel, Program& program) {
  const Place place = program.team->place();
  const auto queue = [&program, place, root = core.root, data = kernel.outputs[0],
                      ticket = program.exchanges_started++](const Addresses& at) {
    Network& network = *program.network;
    const int64_t share = data.size() / place.ranks;
    const int64_t share_bytes = share * size_of(data.dtype);
    std::byte* const all = at.of(data);
    std::byte* const own = all + place.rank * share_bytes;
    network.fork(ticket);
    if (root) {
      network.broadcast(all, share_bytes * place.ranks, *root);
    } else {
      network.reduce_scatter(data.dtype, all, own, share);
      network.all_gather(own, all, share_bytes);
    }
    network.mark(ticket);
  };
  program.add(queue, Program::Role::exchange);
}

void emit(const Await& /*core*/, Kernel& /*kernel*/, Program& program) {
  const auto queue = [&program, ticket = program.exchanges_awaited++](const Addresses& /*at*/) {
    program.network->await(ticket);
  };
  program.add(queue, Program::Role::exchange);
}

}  // namespace weft::detail::cuda
