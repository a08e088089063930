#pragma once

#include <weft/runtime/cuda/program.h>

namespace weft::detail::cuda {

struct Placed {
  int buffer;
  int64_t offset;
};

/// Puts the list's buffers of one kind one after another, from `end` on, and moves that past them.
std::vector<Placed> lay_out(const KernelList& list, Buffer::Kind kind, int64_t& end);

/// The steps of one list, ready to be queued in turn. Each stretch of them between those that need
/// the host or other ranks is one CUDA graph.
class StepSequence {
 public:
  /// Uploads the list's constants. It has no steps yet.
  StepSequence(Common& common, const KernelList& list);

  /// Takes the kernels that it has not had yet, at least up to `end`.
  void add_kernels(std::vector<Kernel>& kernels, size_t end);
  /// Of the steps that are in none yet.
  void divide_into_stretches();
  size_t stretch_count() const { return stretches_.size(); }
  Program::Role role_of(size_t stretch) const {
    return program.steps[stretches_[stretch].first].role;
  }

  /// Comes before a run. If the step's memory has been replaced, the graphs are captured again.
  void use_workspace(std::byte* status, std::byte* scratch);
  /// Unless `seconds` is empty, the time of each kernel adds to it.
  void queue(size_t stretch, std::span<double> seconds);

  Program program;
  Addresses addresses;
  bool captures = true;  ///< Without it, the steps are always queued call by call.

 private:
  /// Steps that are all queued, or one that is not.
  struct Stretch {
    size_t first;
    size_t end;
    bool has_run = false;
    bool can_be_captured = true;
    std::function<void()> replay = {};
  };

  void queue_step(Program::Step& step, std::span<double> seconds);

  std::vector<Stretch> stretches_;
  size_t kernels_taken_ = 0;
  int64_t memory_version_ = 0;  // Of its graphs.
  Memory constants_;
};

}  // namespace weft::detail::cuda
