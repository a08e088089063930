#pragma once

#include <weft/runtime/backend/backend.h>
#include <weft/runtime/cuda/dnn_plans.h>
#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cuda {

/// Thresholds, which tests lower to reach the paths for large tensors with small ones.
struct Limits {
  int64_t narrow_indices = int64_t{1} << 30;  ///< Kernels that reach further use 64-bit indices.
  int64_t packed_bytes = 64 << 20;            ///< For the copies of one product's operands.
  int64_t unrolled_calls = 1 << 14;  ///< The most calls of one loop that a CUDA graph takes in.
  int64_t rows_to_fill_a_gpu = 128;  ///< With fewer, a long row is shared out among blocks.
  int64_t staged_bytes = 4 << 20;    ///< Larger feeds are sent piece by piece, as they are staged.
};

/// What a step tells the host. While `failed_check` is not 0, generated kernels do nothing.
struct Status {
  int64_t failed_check = 0;  ///< Counted from 1.
  int64_t value = 0;
  uint64_t first_invalid = ~uint64_t{0};
};

/// The device address of each buffer in one run.
struct Addresses {
  std::vector<std::byte*> buffers;

  std::byte* of(const View& view) const {
    return buffers[view.buffer] + view.offset * size_of(view.dtype);
  }
  /// Of a contiguous view of bytes.
  std::span<std::byte> span(const View& view) const {
    return {of(view), static_cast<size_t>(view.size())};
  }
};

/// Queues some work. It allocates nothing, and waits for nothing unless it calls the host.
using Command = std::function<void(const Addresses&)>;

/// Takes all steps of a loop. Unless `seconds` is empty, the times of its body's kernels add to it.
using Repetition = std::function<void(const Addresses&, std::span<double> seconds)>;

/// A generated kernel, and its arguments in one place of the step.
struct Launch {
  std::string code;     ///< Its statements, which see the arguments as `a` and their `block`.
  int64_t members = 1;  ///< How many launches of that code it stands for.
  int64_t blocks = 0;
  std::vector<int64_t> arguments = {};
  std::vector<std::pair<size_t, View>> pointers = {};  ///< The arguments that are addresses.
  Driver::Entry entry = nullptr;

  KernelSource source() const;
};

/// What is known of a buffer's address before a run. Only a loop's rows differ from the default.
struct Placing {
  int64_t alignment = kAlignment;  ///< In bytes.
  bool moves = false;              ///< From step to step of any loop around it.
};

class Program;

/// What the program of a step shares with those of its loops' bodies.
struct Common {
  Driver& driver;
  DnnPlans& dnn_plans;
  Limits limits;
  /// Waits for the device, and throws the error of a check that has failed there.
  std::function<void()> check_status;
  std::vector<Kernel> checks = {};
  std::vector<Program*> programs = {};
  /// Counts how often the step's memory was replaced. A graph is bound to the allocations that it
  /// was captured with, and not just to their addresses.
  int64_t memory_version = 0;
};

/// What a kernel list turns into. It has two buffers beyond the list's: the status, and scratch.
class Program {
 public:
  /// Only work that is nothing but queued can be captured. NCCL's could be, but only by all ranks
  /// in the same step, and they make their plans at different times.
  enum class Role : uint8_t { queued, host_driven, exchange };
  using Work = std::variant<Launch, Command, Repetition>;

  struct Step {
    size_t kernel;
    Work work;
    Role role;
    int64_t calls;  ///< How many it makes of the driver, if it is queued.
    Effort effort = {};
    bool is_timed = true;
  };

  Program(Common& shared, std::vector<Buffer> listed)
      : common(shared), driver(shared.driver), limits(shared.limits), buffers(std::move(listed)) {
    buffers.resize(buffers.size() + 2, {Buffer::Kind::arena, DType::u8, 0});
    placings.resize(buffers.size());
    common.programs.push_back(this);
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  View status() const { return View::contiguous(status_buffer(), DType::i64, {3}); }
  int status_buffer() const { return scratch_buffer() - 1; }
  int scratch_buffer() const { return static_cast<int>(buffers.size()) - 1; }
  int64_t scratch_bytes() const { return buffers.back().count; }

  /// Scratch that lasts until `scratch_in_use` is set back, as it is for each kernel.
  View temporary(const Extents& dims, DType dtype) {
    View view = View::contiguous(scratch_buffer(), dtype, dims);
    view.offset = scratch_in_use / size_of(dtype);
    scratch_in_use += round_up(view.size() * size_of(dtype), Driver::kAlignment);
    buffers.back().count = std::max(scratch_bytes(), scratch_in_use);
    return view;
  }

  /// Whether a library may write there. No failed check stops one, so it must not touch a variable.
  bool is_disposable(const View& view) const {
    return buffers[view.buffer].kind != Buffer::Kind::variable;
  }

  /// Whether the view starts at a multiple of so many elements, in every step of every loop.
  bool is_aligned(const View& view, int64_t elements) const {
    return view.offset % elements == 0 &&
           placings[view.buffer].alignment % (elements * size_of(view.dtype)) == 0;
  }

  /// Whether a check may have failed before the next step. In a body, so may one that follows it.
  bool may_follow_a_failure() const { return is_body || !common.checks.empty(); }

  void add(Work work, Role role = Role::queued, int64_t calls = 1) {
    steps.push_back({kernel, std::move(work), role, calls});
  }
  void add(Work work, const Effort& effort) {
    steps.push_back({kernel, std::move(work), Role::queued, 1, effort});
  }

  Common& common;
  Driver& driver;
  const Limits limits;
  std::vector<Buffer> buffers;
  std::vector<Placing> placings;  ///< One for each buffer.
  std::vector<Step> steps;
  bool is_body = false;
  /// The one that is being turned into steps, counted as in a profile: a body follows its loop.
  size_t kernel = 0;
  int64_t scratch_in_use = 0;

  Team* team = nullptr;
  Network* network = nullptr;  ///< From the first run on.
  size_t exchanges_started = 0;
  size_t exchanges_awaited = 0;
};

// One for each core, in the file of its family. `core` is the kernel's own.
void emit(const Map& core, Kernel& kernel, Program& program);
void emit(const Reduce& core, Kernel& kernel, Program& program);
void emit(const Matmul& core, Kernel& kernel, Program& program);
void emit(const Pack& core, Kernel& kernel, Program& program);
void emit(const Scan& core, Kernel& kernel, Program& program);
void emit(const Gather& core, Kernel& kernel, Program& program);
void emit(const Scatter& core, Kernel& kernel, Program& program);
void emit(const Uniform& core, Kernel& kernel, Program& program);
void emit(const Check& core, Kernel& kernel, Program& program);
void emit(const Host& core, Kernel& kernel, Program& program);
void emit(const Routine& core, Kernel& kernel, Program& program);
void emit(const LibraryCall& core, Kernel& kernel, Program& program);
void emit(const Collective& core, Kernel& kernel, Program& program);
void emit(const Await& core, Kernel& kernel, Program& program);
void emit(const Loop& core, Kernel& kernel, Program& program);

/// Runs the map `stage`. Its core, if it has one, is `core`, which has as many elements.
void emit_map(Stage stage, Program& program, const View& core = {});

/// One launch for maps and reductions of the last axis, all of the shape (rows, length).
void emit_row_run(std::span<Kernel> run, Program& program);
/// One pass over the inputs for reductions with the same shape and axes.
void emit_siblings(std::span<Kernel> reductions, Program& program);
/// Any kernels, in as few launches as it can.
void emit_joined(std::span<Kernel> kernels, Program& program);

}  // namespace weft::detail::cuda
