// A step is one copy to the device, the kernels, and one copy back. The feeds, the status and the
// results lie in that order, in the workspace and in pinned memory.
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/cuda/cuda_executable.h>
#include <weft/runtime/cuda/step_sequence.h>
#include <weft/runtime/ranks/team.h>

#include <algorithm>
#include <utility>

namespace weft::detail::cuda {
namespace {

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(KernelList list, Team* team, Stream& stream, Driver& driver, const Limits& limits)
      : stream_(stream),
        common_{driver, stream.dnn_plans(), limits, [this] { check_status(); }},
        sequence_(common_, list),
        program_(sequence_.program) {
    feeds_ = lay_out(list, Buffer::Kind::feed, status_offset_);
    exchanged_bytes_ = status_offset_ + Driver::kAlignment;
    results_ = lay_out(list, Buffer::Kind::result, exchanged_bytes_);
    // A rank that cannot have it must fail here, before the ranks meet.
    stream.staging(exchanged_bytes_);

    program_.team = team;
    add_copy([this](const Addresses& /*at*/) {
      const int64_t first = sends_feeds_ahead() ? status_offset_ : 0;
      program_.driver.to_device(staged_ + first, exchanged_ + first,
                                status_offset_ + int64_t{sizeof(Status)} - first);
    });
    if (team != nullptr) {
      sequence_.add_kernels(list.kernels, list.fallible_length());
      program_.add([this](const Addresses& /*at*/) { check_status(); }, Program::Role::exchange);
      program_.steps.back().is_timed = false;
      sequence_.divide_into_stretches();
      for (size_t index = 0; index < sequence_.stretch_count(); ++index)
        involves_other_ranks_.push_back(sequence_.role_of(index) == Program::Role::exchange);
    }
    sequence_.add_kernels(list.kernels, list.kernels.size());
    add_copy([this](const Addresses& /*at*/) {
      program_.driver.to_host(exchanged_ + status_offset_, staged_ + status_offset_,
                              exchanged_bytes_ - status_offset_);
    });
    sequence_.divide_into_stretches();
    load_kernels();
  }

  int64_t workspace_bytes() const override {
    return Driver::kAlignment + exchanged_bytes_ + program_.scratch_bytes();
  }

  void forget_addresses() override { is_bound_ = false; }

  void run(std::span<std::byte* const> buffers, std::byte* workspace,
           std::span<double> seconds) override {
    stream_.use([&](Driver& driver) {
      // A host callback may run a larger plan, which replaces it.
      const Memory staging = stream_.staging(exchanged_bytes_);
      if (!is_bound_ || staging_.lock() != staging) bind(buffers, workspace, staging);
      stage_feeds(buffers);
      status() = {};
      std::ranges::fill(seconds, 0);
      const size_t shared_stretches = involves_other_ranks_.size();
      const auto run_stretch = [&](size_t index) { sequence_.queue(index, seconds); };
      const auto run_the_rest = [&] {
        for (size_t index = shared_stretches; index < sequence_.stretch_count(); ++index)
          run_stretch(index);
        finish();
      };
      if (program_.team != nullptr) {
        program_.network = &driver.network(*program_.team);
        const auto run_with_others = [&](size_t index) {
          try {
            run_stretch(index);
          } catch (const DeviceFailure& failure) {
            // The others wait on their devices for an exchange, and can hear of nothing.
            program_.team->channel().abort_job(failure.what());
            throw;
          }
        };
        program_.team->run_steps(shared_stretches, run_with_others, involves_other_ranks_);
        // Unlike the CPU, a device can fail in any kernel, and the others must hear of that too.
        program_.team->together(run_the_rest);
      } else {
        run_the_rest();
      }
      for (const auto& [buffer, offset] : results_) {
        stream_.copy_on_host(staged_ + offset, buffers[buffer], program_.buffers[buffer].bytes());
      }
    });
  }

 private:
  Status& status() const { return *reinterpret_cast<Status*>(staged_ + status_offset_); }

  // It counts towards no kernel's time.
  void add_copy(Command copy) {
    program_.add(std::move(copy));
    program_.steps.back().is_timed = false;
  }

  // With those of all bodies, so that they compile at once.
  void load_kernels() {
    std::vector<Launch*> launches;
    std::vector<KernelSource> sources;
    for (Program* program : common_.programs) {
      for (Program::Step& step : program->steps) {
        auto* launch = std::get_if<Launch>(&step.work);
        if (launch == nullptr) continue;
        launches.push_back(launch);
        sources.push_back(launch->source());
        launch->code = std::string();
      }
    }
    const std::vector<Driver::Entry> entries = stream_.entries_for(sources);
    for (size_t index = 0; index < launches.size(); ++index)
      launches[index]->entry = entries[index];
  }

  bool sends_feeds_ahead() const { return status_offset_ > common_.limits.staged_bytes; }

  void stage_feeds(std::span<std::byte* const> buffers) const {
    const int64_t piece = common_.limits.staged_bytes;
    int64_t sent = 0;
    const auto send_up_to = [&](int64_t end) {
      if (sends_feeds_ahead() && end > sent)
        program_.driver.to_device(staged_ + sent, exchanged_ + sent, end - sent);
      sent = end;
    };
    for (const auto& [buffer, offset] : feeds_) {
      const int64_t bytes = program_.buffers[buffer].bytes();
      for (int64_t first = 0; first < bytes; first += piece) {
        if (offset + first - sent >= piece) send_up_to(offset + first);
        stream_.copy_on_host(buffers[buffer] + first, staged_ + offset + first,
                             std::min(piece, bytes - first));
      }
    }
    send_up_to(status_offset_);
  }

  // The arena or the pinned memory is new. Variables never move.
  void bind(std::span<std::byte* const> buffers, std::byte* workspace, const Memory& staging) {
    is_bound_ = true;
    ++common_.memory_version;
    staging_ = staging;
    staged_ = staging.get();
    exchanged_ = workspace + (-reinterpret_cast<uintptr_t>(workspace) & (Driver::kAlignment - 1));
    std::vector<std::byte*>& addresses = sequence_.addresses.buffers;
    for (size_t index = 0; index < buffers.size(); ++index) {
      const Buffer::Kind kind = program_.buffers[index].kind;
      if (kind == Buffer::Kind::arena || kind == Buffer::Kind::variable)
        addresses[index] = buffers[index];
    }
    for (const auto* placed : {&feeds_, &results_}) {
      for (const auto& [buffer, offset] : *placed) addresses[buffer] = exchanged_ + offset;
    }
    sequence_.use_workspace(exchanged_ + status_offset_, exchanged_ + exchanged_bytes_);
  }

  void check_status() const {
    program_.driver.to_host(exchanged_ + status_offset_, staged_ + status_offset_, sizeof(Status));
    finish();
  }

  void finish() const {
    program_.driver.synchronize();
    const int64_t failed = status().failed_check;
    if (failed != 0) fail_check(common_.checks[failed - 1], status().value);
  }

  Stream& stream_;
  Common common_;
  StepSequence sequence_;
  Program& program_;
  std::vector<bool> involves_other_ranks_;  // For each stretch before the ranks meet.
  std::vector<Placed> feeds_;
  std::vector<Placed> results_;
  int64_t status_offset_ = 0;
  int64_t exchanged_bytes_ = 0;

  bool is_bound_ = false;
  std::weak_ptr<std::byte> staging_;
  std::byte* staged_ = nullptr;
  std::byte* exchanged_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> make_executable(KernelList list, Team* team, Stream& stream,
                                            Driver& driver, const Limits& limits) {
  return std::make_unique<CudaExecutable>(std::move(list), team, stream, driver, limits);
}

}  // namespace weft::detail::cuda
