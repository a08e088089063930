#include "common/stop_signals.h"

#include <atomic>

namespace samples {
namespace {

// Atomic, since the handler may run on any of the executor's threads.
std::atomic<int> last_signal = 0;

}  // namespace

StopSignals::StopSignals() {
  struct sigaction note {};
  note.sa_handler = [](int number) { last_signal = number; };
  note.sa_flags = SA_RESTART;
  sigaction(SIGINT, &note, &old_interrupt_);
  sigaction(SIGTERM, &note, &old_terminate_);
  sigaction(SIGUSR1, &note, &old_user_);
}

StopSignals::~StopSignals() {
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
  sigaction(SIGUSR1, &old_user_, nullptr);
}

bool StopSignals::received() { return last_signal != 0; }

void StopSignals::stop() { throw Stopped{128 + last_signal}; }

}  // namespace samples
