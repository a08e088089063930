// `Communicator::mpi`: the start and the end of MPI, of which a process has one each.
#include <weft/graph/format.h>
#include <weft/runtime/communicator.h>
#include <weft/runtime/mpi/mpi_channel.h>
#include <weft/runtime/ranks/team.h>

#include <mpi.h>

#include <cstdlib>

namespace weft {
namespace detail::mpi {
namespace {

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void start_unless_running() {
  int running = 0;
  MPI_Initialized(&running);
  if (running != 0) return;
  int provided = 0;
  WEFT_MPI_CHECKED(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  std::atexit([] {
    if (!has_ended()) MPI_Finalize();
  });
}

int leave(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*state*/) {
  const std::unique_ptr<std::shared_ptr<Team>> team(static_cast<std::shared_ptr<Team>*>(attribute));
  // In the middle of a step the others wait in an exchange, where no error can reach them.
  if ((*team)->users != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  try {
    (*team)->leave();
    return MPI_SUCCESS;
  } catch (const std::exception&) {
    return MPI_ERR_OTHER;
  }
}

std::shared_ptr<Team> join() {
  start_unless_running();
  auto team = std::make_shared<Team>(make_channel());
  if (team->place().ranks == 1) return nullptr;
  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, whoever calls it.
  int key = 0;
  WEFT_MPI_CHECKED(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  WEFT_MPI_CHECKED(MPI_Comm_set_attr, MPI_COMM_SELF, key, new std::shared_ptr(team));
  return team;
}

}  // namespace
}  // namespace detail::mpi

Communicator Communicator::mpi() {
  if (detail::mpi::has_ended()) detail::fail("Communicator::mpi: MPI has been finalized");
  static const std::shared_ptr<detail::Team> team = detail::mpi::join();
  Communicator world;
  world.team_ = team;
  return world;
}

}  // namespace weft
