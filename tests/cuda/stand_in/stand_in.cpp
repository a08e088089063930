#include "cuda/stand_in/stand_in.h"

#include <weft/runtime/cuda/cuda_backend.h>
#include <weft/runtime/ranks/team.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "cuda/stand_in/dnn.h"
#include "cuda/stand_in/libraries.h"
#include "cuda/stand_in/network.h"

namespace stand_in {
namespace {

using namespace weft;
using namespace weft::detail;
using namespace weft::detail::cuda;

constexpr int64_t kCubWorkspaceBytes = 1000;
constexpr int64_t kDnnWorkspaceBytes = 3000;

class StandIn final : public Driver {
 public:
  explicit StandIn(Lab& lab) : lab_(lab) {}

  void on_device(const std::function<void()>& work) override {
    const bool was_current = std::exchange(is_current_, true);
    const std::shared_ptr<void> restore(nullptr, [&](void*) { is_current_ = was_current; });
    work();
  }

  Memory allocate(int64_t bytes) override {
    require_idle("allocating");
    ++lab_.allocations;
    return memory_.allocate(bytes);
  }

  Memory allocate_pinned(int64_t bytes) override {
    require_idle("pinning");
    ++lab_.allocations;
    const Memory block = allocate_host(bytes);
    std::memset(block.get(), 0, bytes);
    pinned_[block.get()] = bytes;
    lab_.pinned_bytes += bytes;
    return {block.get(), [this, block, bytes](std::byte* dying) {
              pinned_.erase(dying);
              lab_.pinned_bytes -= bytes;
            }};
  }

  void to_device(const std::byte* from, std::byte* to, int64_t bytes) override {
    copy(from, to, bytes, from, to);
  }
  void to_host(const std::byte* from, std::byte* to, int64_t bytes) override {
    copy(from, to, bytes, to, from);
  }

  void synchronize() override {
    require_idle("waiting");
    ++lab_.waits;
    const Queue due = std::exchange(queue_, {});
    if (lab_.only_collects) return;
    memory_.while_open([&] {
      for (const std::function<void()>& work : due) work();
    });
    if (lab_.on_synchronize) lab_.on_synchronize();
  }

  std::vector<Entry> load(std::span<const KernelSource> kernels) override {
    require_idle("loading");
    std::vector<Entry> entries;
    for (const KernelSource& kernel : kernels) entries.push_back(&lab_.compiler.announce(kernel));
    return entries;
  }

  void launch(Entry entry, int64_t blocks, std::span<const int64_t> arguments) override {
    require(blocks > 0 && blocks < int64_t{1} << 31, "a grid has from 1 to 2^31 - 1 blocks");
    lab_.bytes_of_launches.push_back(expected_.bytes);
    queue([this, entry, blocks, words = std::vector(arguments.begin(), arguments.end())] {
      const HostKernel& kernel =
          lab_.compiler.compiled(*static_cast<const HostCompiler::Entry*>(entry));
      require(kernel.argument_count == std::ssize(words), "a launch has its kernel's arguments");
      run_grid(kernel, blocks, words.data(), ++lab_.launches % 3 != 0);
    });
  }

  int64_t gemm_workspace_bytes() const override { return 16 << 10; }

  bool takes_epilogue(const GemmCall& /*call*/) override {
    require_idle("asking cuBLASLt");
    return lab_.has_epilogues;
  }

  void gemm(const GemmCall& call) override {
    require(lab_.has_epilogues || !call.has_epilogue(), "cuBLASLt has taken an epilogue");
    check_gemm(call, memory_);
    lab_.gemms.push_back(call);
    queue_using(call.workspace, [call] { stand_in::gemm(call); });
  }

  std::shared_ptr<DnnPlan> plan(const DnnCall& call) override {
    require_idle("planning for cuDNN");
    if (!lab_.has_cudnn || !is_supported(call)) return nullptr;
    lab_.dnn_calls.push_back(call);
    return std::make_shared<Plan>(*this, call);
  }

  int64_t sum(DType dtype, const std::byte* in, int64_t count, std::byte* out,
              std::span<std::byte> workspace) override {
    return cub_call(workspace, [=] { stand_in::sum(dtype, in, count, out); });
  }

  int64_t sort(const SortCall& call, std::span<std::byte> workspace) override {
    return cub_call(workspace, [call] { stand_in::sort(call); });
  }

  void running_sums(DType dtype, const std::byte* in, int64_t lines, int64_t length,
                    std::byte* out) override {
    queue([=] { stand_in::running_sums(dtype, in, lines, length, out); });
  }

  Network& network(Team& team) override {
    require_idle("connecting");
    if (!network_) {
      network_ = make_network(team.channel(), memory_, [this](std::function<void()> work) {
        require_idle("NCCL");
        ++lab_.nccl_calls;
        queue(std::move(work));
      });
    }
    return *network_;
  }

  std::function<void()> capture(const std::function<void()>& work) override {
    require_idle("capturing");
    ++lab_.captures;
    recording_.emplace();
    work();
    if (lab_.spoils_captures) {
      recording_.reset();
      return {};
    }
    return [this, recorded = *std::exchange(recording_, std::nullopt)] {
      require_idle("launching a graph");
      ++lab_.replays;
      for (const std::function<void()>& item : recorded) queue(item);
    };
  }

  void expect(const Effort& effort) override { expected_ = effort; }

  double seconds_of(const std::function<void()>& work) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  using Queue = std::vector<std::function<void()>>;

  class Plan final : public DnnPlan {
   public:
    Plan(StandIn& device, DnnCall call) : device_(device), call_(std::move(call)) {}

    int64_t workspace_bytes() const override { return kDnnWorkspaceBytes; }

    void run(std::span<std::byte* const> tensors, std::byte* workspace) override {
      const std::span<std::byte> scratch(workspace, kDnnWorkspaceBytes);
      check_dnn(call_, tensors, scratch, device_.memory_);
      device_.queue_using(scratch,
                          [call = call_, addresses = std::vector(tensors.begin(), tensors.end())] {
                            run_dnn(call, addresses);
                          });
    }

   private:
    StandIn& device_;
    DnnCall call_;
  };

  void require_idle(const std::string& what) const {
    require(is_current_, (what + " needs the device to be current").c_str());
    require(!recording_, (what + " is not allowed during a capture").c_str());
  }

  void queue(std::function<void()> work) {
    require(is_current_, "work needs the device to be current");
    (recording_ ? *recording_ : queue_).push_back(std::move(work));
  }

  // A library may leave anything in its workspace.
  void queue_using(std::span<std::byte> workspace, const std::function<void()>& work) {
    queue([=] {
      std::ranges::fill(workspace, std::byte{0xff});
      work();
    });
  }

  int64_t cub_call(std::span<std::byte> workspace, const std::function<void()>& work) {
    if (workspace.empty()) return kCubWorkspaceBytes;
    require(std::ssize(workspace) >= kCubWorkspaceBytes &&
                memory_.holds(workspace.data(), kCubWorkspaceBytes),
            "CUB gets the workspace that it asked for");
    queue_using(workspace, work);
    return kCubWorkspaceBytes;
  }

  bool holds_pinned(const std::byte* start, int64_t bytes) const {
    const auto above = pinned_.upper_bound(start);
    return above != pinned_.begin() &&
           start - std::prev(above)->first + bytes <= std::prev(above)->second;
  }

  void copy(const std::byte* from, std::byte* to, int64_t bytes, const std::byte* on_host,
            const std::byte* on_device) {
    require(memory_.holds(on_device, bytes) && !memory_.holds(on_host, 1),
            "a copy goes between host and device");
    const bool is_pinned = holds_pinned(on_host, bytes);
    require(is_pinned || !recording_, "a captured copy uses pinned memory");
    queue([=, this] {
      require(!is_pinned || holds_pinned(on_host, bytes), "pinned memory outlasts a copy");
      std::memcpy(to, from, bytes);
    });
  }

  Lab& lab_;
  GuardedMemory memory_;
  std::map<const std::byte*, int64_t> pinned_;
  std::unique_ptr<Network> network_;
  Queue queue_;
  std::optional<Queue> recording_;
  Effort expected_;
  bool is_current_ = false;
};

}  // namespace

std::unique_ptr<Backend> backend(Lab& lab, const Limits& limits) {
  return cuda::make_backend(std::make_unique<StandIn>(lab), limits);
}

Device device(Lab& lab, const Limits& limits) {
  return make_device([&lab, limits](int /*threads*/) { return backend(lab, limits); });
}

}  // namespace stand_in
