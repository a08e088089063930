#include "cuda/stand_in/thread_block.h"

#include <weft/runtime/cuda/driver.h>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <algorithm>
#include <array>

namespace stand_in {
namespace {

namespace context = boost::context;

constexpr unsigned kThreads = weft::detail::cuda::kBlockThreads;
constexpr unsigned kWarp = 32;

enum class Wait : uint8_t { shuffle, barrier, end };

struct Thread {
  context::fiber other;  // The thread while it waits, and the scheduler while it runs.
  Wait wait = Wait::end;
  unsigned offered = 0;
  unsigned received = 0;
  int lane_mask = 0;
};

thread_local Thread* running = nullptr;

void wait_for(Wait what) {
  Thread& self = *running;
  self.wait = what;
  self.other = std::move(self.other).resume();
}

unsigned exchange(unsigned value, int lane_mask) {
  running->offered = value;
  running->lane_mask = lane_mask;
  wait_for(Wait::shuffle);
  return running->received;
}

class Block {
 public:
  Block(const HostKernel& kernel, bool backwards) : kernel_(kernel), backwards_(backwards) {}

  void run(const int64_t* arguments) {
    for (unsigned index = 0; index < kThreads; ++index) {
      Thread& thread = threads_[index];
      fibers_[index] = context::fiber(std::allocator_arg, stacks_, [&](context::fiber&& scheduler) {
        thread.other = std::move(scheduler);
        kernel_.call(arguments);
        thread.wait = Wait::end;
        return std::move(thread.other);
      });
    }
    do {
      for (unsigned warp = 0; warp < kThreads; warp += kWarp)
        run_warp(backwards_ ? kThreads - kWarp - warp : warp);
    } while (common_wait(0, kThreads) == Wait::barrier);
  }

 private:
  Wait common_wait(unsigned first, unsigned count) const {
    const std::span some = std::span(threads_).subspan(first, count);
    if (std::ranges::count(some, some[0].wait, &Thread::wait) != count) {
      throw std::logic_error("the threads of a block do not all reach the same barrier or shuffle");
    }
    return some[0].wait;
  }

  void run_warp(unsigned first) {
    while (true) {
      for (unsigned lane = 0; lane < kWarp; ++lane) {
        const unsigned index = first + (backwards_ ? kWarp - 1 - lane : lane);
        running = &threads_[index];
        kernel_.machine->thread = index;
        fibers_[index] = std::move(fibers_[index]).resume();
      }
      if (common_wait(first, kWarp) != Wait::shuffle) return;
      for (unsigned index = first; index < first + kWarp; ++index) {
        threads_[index].received = threads_[index ^ threads_[index].lane_mask].offered;
      }
    }
  }

  const HostKernel& kernel_;
  bool backwards_;
  inline static thread_local context::pooled_fixedsize_stack stacks_{32 << 10};
  std::array<Thread, kThreads> threads_;
  std::array<context::fiber, kThreads> fibers_;
};

}  // namespace

void run_grid(const HostKernel& kernel, int64_t blocks, const int64_t* arguments, bool backwards) {
  Machine& machine = *kernel.machine;
  machine = {0, 0, [] { wait_for(Wait::barrier); }, exchange};
  for (int64_t block = 0; block < blocks; ++block) {
    machine.block = static_cast<unsigned>(backwards ? blocks - 1 - block : block);
    if (kernel.cooperates) {
      Block(kernel, backwards).run(arguments);
      continue;
    }
    for (unsigned thread = 0; thread < kThreads; ++thread) {
      machine.thread = backwards ? kThreads - 1 - thread : thread;
      kernel.call(arguments);
    }
  }
}

}  // namespace stand_in
