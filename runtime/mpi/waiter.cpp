#include <weft/graph/format.h>
#include <weft/runtime/mpi/mpi_channel.h>
#include <weft/runtime/mpi/waiter.h>

namespace weft::detail::mpi {

Waiter::Waiter(double seconds) : limit_(seconds) {
  int level = 0;
  WEFT_MPI_CHECKED(MPI_Query_thread, &level);
  allows_any_thread_ = level >= MPI_THREAD_SERIALIZED;
}

void Waiter::require_usable() const {
  if (getpid() != process_) fail("a child of fork is no rank, and cannot run a step of all ranks");
  if (has_given_up_) fail("this rank has given up waiting for the others, so the job cannot go on");
  if (allows_any_thread_) return;
  int is_main = 0;
  WEFT_MPI_CHECKED(MPI_Is_thread_main, &is_main);
  if (is_main == 0) {
    fail(
        "MPI was started at a thread level that lets only the thread that started it use it; start "
        "it with MPI_Init_thread and MPI_THREAD_SERIALIZED");
  }
}

void Waiter::wait_for(MPI_Request& request) {
  wait_until([&] { return is_done(request); });
}

// MPI cannot cancel a collective, so nothing may follow one that is left open.
void Waiter::require_time_left(Clock::time_point start) {
  const double limit = limit_;
  if (std::chrono::duration<double>(Clock::now() - start).count() <= limit) return;
  has_given_up_ = true;
  fail("not all ranks arrived within {} s (see MpiOptions::wait_seconds)", limit);
}

bool is_done(MPI_Request& request) {
  int done = 0;
  WEFT_MPI_CHECKED(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

}  // namespace weft::detail::mpi
