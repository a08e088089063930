// `Communicator::mpi`: the start and the end of MPI, of which a process has one each.
#include <weft/graph/format.h>
#include <weft/runtime/communicator.h>
#include <weft/runtime/mpi/mpi_channel.h>
#include <weft/runtime/ranks/team.h>

#include <mpi.h>
#include <unistd.h>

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
  // A child of fork inherits this handler, but no part in the job.
  static const pid_t starter = getpid();
  std::atexit([] {
    if (getpid() == starter && !has_ended()) MPI_Finalize();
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
    // The others cannot be reached, and MPI_Finalize would wait for them for ever.
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

std::shared_ptr<Team> join(double wait_seconds) {
  start_unless_running();
  auto team = std::make_shared<Team>(make_channel(wait_seconds));
  if (team->place().ranks == 1) return nullptr;
  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, whoever calls it.
  int key = 0;
  WEFT_MPI_CHECKED(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  WEFT_MPI_CHECKED(MPI_Comm_set_attr, MPI_COMM_SELF, key, new std::shared_ptr(team));
  return team;
}

// Only the first call joins.
std::shared_ptr<Team> world_team(const MpiOptions& options) {
  if (has_ended()) fail("Communicator::mpi: MPI has been finalized");
  static const std::shared_ptr<Team> team = join(options.wait_seconds);
  return team;
}

}  // namespace
}  // namespace detail::mpi

Communicator Communicator::mpi() {
  Communicator world;
  world.team_ = detail::mpi::world_team({});
  return world;
}

Communicator Communicator::mpi(const MpiOptions& options) {
  if (!(options.wait_seconds > 0))
    detail::fail("Communicator::mpi: wait_seconds is {}, but must be above 0",
                 options.wait_seconds);
  Communicator world;
  world.team_ = detail::mpi::world_team(options);
  if (world.team_) world.team_->channel().set_wait_limit(options.wait_seconds);
  return world;
}

}  // namespace weft
