#pragma once

#include <weft/runtime/backend/backend.h>
#include <weft/runtime/cuda/driver.h>
#include <weft/runtime/ir/kernel.h>

namespace weft::detail::cuda {

/// Thresholds, which tests lower to reach the paths for large tensors with small ones.
struct Limits {
  int64_t narrow_indices = int64_t{1} << 30;  ///< Kernels that reach further use 64-bit indices.
  int64_t packed_bytes = 64 << 20;            ///< For the copies of one product's operands.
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

/// A generated kernel, and its arguments in one place of the step.
struct Launch {
  KernelSource source;
  int64_t blocks;
  std::vector<int64_t> arguments;
  std::vector<std::pair<size_t, View>> pointers;  ///< The arguments that are addresses.
  Driver::Entry entry = nullptr;
};

/// What a kernel list turns into. It has two buffers beyond the list's: the status, and scratch.
class Program {
 public:
  /// Only work that is nothing but queued can be captured. NCCL's could be, but only by all ranks
  /// in the same step, and they make their plans at different times.
  enum class Role : uint8_t { queued, host_call, exchange };

  struct Step {
    size_t kernel;
    std::variant<Launch, Command> work;
    Role role;
  };

  Program(Driver& device, const Limits& thresholds, std::vector<Buffer> listed)
      : driver(device), limits(thresholds), buffers(std::move(listed)) {
    buffers.resize(buffers.size() + 2, {Buffer::Kind::arena, DType::u8, 0});
  }

  View status() const { return View::contiguous(scratch_buffer() - 1, DType::i64, {3}); }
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

  void add(std::variant<Launch, Command> work, Role role = Role::queued) {
    steps.push_back({kernel, std::move(work), role});
  }

  Driver& driver;
  const Limits limits;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Kernel> checks;
  size_t kernel = 0;  ///< The one that is being turned into steps.
  int64_t scratch_in_use = 0;

  Team* team = nullptr;
  Network* network = nullptr;  ///< From the first run on.
  size_t exchanges_started = 0;
  size_t exchanges_awaited = 0;
};

// One for each core but Host, in the file of its family. `core` is the kernel's own.
void emit(const Map& core, Kernel& kernel, Program& program);
void emit(const Reduce& core, Kernel& kernel, Program& program);
void emit(const Matmul& core, Kernel& kernel, Program& program);
void emit(const Scan& core, Kernel& kernel, Program& program);
void emit(const Gather& core, Kernel& kernel, Program& program);
void emit(const Scatter& core, Kernel& kernel, Program& program);
void emit(const Uniform& core, Kernel& kernel, Program& program);
void emit(const Check& core, Kernel& kernel, Program& program);
void emit(const Collective& core, Kernel& kernel, Program& program);
void emit(const Await& core, Kernel& kernel, Program& program);

/// Runs the map `stage`. Its core, if it has one, is `core`, which has as many elements.
void emit_map(Stage stage, Program& program, const View& core = {});

/// One launch for maps and reductions of the last axis, all of the shape (rows, length).
void emit_row_run(std::span<Kernel> run, Program& program);

}  // namespace weft::detail::cuda
