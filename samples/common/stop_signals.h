#pragma once

#include <csignal>

namespace samples {

/// Thrown to end a sample that a signal has stopped.
struct Stopped {
  int exit_code = 0;
};

/// While one exists, Ctrl-C, SIGTERM and SIGUSR1 are only noted, so that the program can save
/// first. SIGUSR1 is the one that mpirun passes on without killing its ranks.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static bool received();
  /// Throws Stopped, with the exit code that a shell gives for the signal.
  [[noreturn]] static void stop();

 private:
  struct sigaction old_interrupt_ {};
  struct sigaction old_terminate_ {};
  struct sigaction old_user_ {};
};

}  // namespace samples
