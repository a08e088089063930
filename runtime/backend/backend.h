// All that the executor knows of a device.
#pragma once

#include <weft/graph/memory.h>
#include <weft/runtime/ir/pass.h>

#include <memory>
#include <span>

namespace weft::detail {

class Team;

/// A kernel list, ready to run.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual int64_t workspace_bytes() const = 0;
  /// For each kernel that `run` times, the pieces that threads can share out; or nothing.
  virtual std::vector<int64_t> tasks() const { return {}; }

  /// Comes before a run whose arena and workspace are new memory, even at the old address.
  virtual void forget_addresses() {}

  /// `buffers` has the address of each buffer. The workspace, the arena and the variables are in
  /// the back end's memory; feeds, results and constants are on the host. Allocates nothing.
  /// Unless `seconds` is empty, it gets the time of each kernel. That of a loop is all of its time,
  /// and is followed by those of its body's kernels over all steps.
  virtual void run(std::span<std::byte* const> buffers, std::byte* workspace,
                   std::span<double> seconds) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Memory allocate(int64_t bytes) = 0;
  /// Memory with the elements of `value`, which may become that memory.
  virtual Memory take_over(const Tensor& value) {
    Memory memory = allocate(std::ssize(value.bytes()));
    upload(value.bytes(), memory.get());
    return memory;
  }
  virtual void upload(std::span<const std::byte> from, std::byte* to) = 0;
  virtual void download(const std::byte* from, std::span<std::byte> to) = 0;

  /// Whether it wants this library call whole.
  virtual bool takes(const Offer& /*offer*/) { return false; }

  virtual OwnPasses own_passes(bool /*winograd*/) const { return {}; }

  /// The result may refer to the back end, but not to `list`. `team` is null unless several ranks
  /// run their lists together.
  virtual std::unique_ptr<Executable> load(KernelList list, Team* team) = 0;
};

}  // namespace weft::detail
