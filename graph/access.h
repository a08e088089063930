#pragma once

#include <weft/graph/error.h>

#include <atomic>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// A reader-writer lock that refuses where another would wait, so that a host callback which calls
/// back into its executor gets an error and not a deadlock.
class Access {
 public:
  enum class Mode : uint8_t { read, write };
  using State = std::atomic<int>;  ///< The number of readers, or -1 for a writer.

  Access(State& state, Mode mode, const char* refusal) : state_(&state), mode_(mode) {
    int users = state.load();
    do {
      if (mode == Mode::write ? users != 0 : users < 0) throw Error(refusal);
    } while (!state.compare_exchange_weak(users, mode == Mode::write ? -1 : users + 1));
  }
  ~Access() {
    if (state_ != nullptr) *state_ += mode_ == Mode::write ? 1 : -1;
  }
  Access(Access&& other) noexcept
      : state_(std::exchange(other.state_, nullptr)), mode_(other.mode_) {}
  Access& operator=(const Access&) = delete;

 private:
  State* state_;
  Mode mode_;
};

}  // namespace weft::detail
