#pragma once

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

namespace weft::detail::mpi {

/// Decides whether the calling thread may use MPI, and ends waits that take too long.
class Waiter {
 public:
  explicit Waiter(double seconds);

  void set_limit(double seconds) { limit_ = seconds; }

  /// Throws if this thread or process must not call MPI, or a wait has failed before.
  void require_usable() const;

  /// Returns once `is_over()`, which must keep MPI moving.
  template <class IsOver>
  void wait_until(const IsOver& is_over) {
    const Clock::time_point start = Clock::now();
    while (!is_over()) require_time_left(start);
  }
  void wait_for(MPI_Request& request);

 private:
  using Clock = std::chrono::steady_clock;

  void require_time_left(Clock::time_point start);

  std::atomic<double> limit_;
  const pid_t process_ = getpid();
  bool allows_any_thread_;
  bool has_given_up_ = false;
};

/// Whether `request` is complete.
bool is_done(MPI_Request& request);

}  // namespace weft::detail::mpi
