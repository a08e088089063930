// A step is one copy to the device, the kernels, and one copy back. The feeds, the status and the
// results lie in that order, in the workspace and in a pinned twin of it. Each stretch between host
// callbacks and exchanges with other ranks is one CUDA graph.
#include <weft/runtime/backend/host_call.h>
#include <weft/runtime/cuda/cuda_executable.h>
#include <weft/runtime/cuda/row_runs.h>
#include <weft/runtime/ranks/team.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::detail::cuda {
namespace {

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(KernelList list, Team* team, Stream& stream, Driver& driver, const Limits& limits)
      : stream_(stream), program_(driver, limits, list.buffers) {
    addresses_.buffers.resize(program_.buffers.size());
    place_buffers(list.buffers_in_use());
    program_.team = team;
    program_.add([this](const Addresses& /*at*/) {
      program_.driver.to_device(staged_.get(), exchanged_,
                                status_offset_ + int64_t{sizeof(Status)});
    });
    size_t next = 0;
    if (team != nullptr) {
      for (const size_t end = list.fallible_length(); next < end;)
        next += add_steps(list.kernels, next);
      program_.add([this](const Addresses& /*at*/) { check_status(); }, Program::Role::exchange);
      divide_into_stretches();
      shared_stretches_ = stretches_.size();
    }
    while (next < list.kernels.size()) next += add_steps(list.kernels, next);
    program_.add([this](const Addresses& /*at*/) {
      program_.driver.to_host(exchanged_ + status_offset_, staged_.get() + status_offset_,
                              exchanged_bytes_ - status_offset_);
    });
    divide_into_stretches();

    std::vector<KernelSource> sources;
    for (Program::Step& step : program_.steps) {
      if (auto* launch = std::get_if<Launch>(&step.work))
        sources.push_back(std::move(launch->source));
    }
    const std::vector<Driver::Entry> entries = stream.entries_for(sources);
    auto entry = entries.begin();
    for (Program::Step& step : program_.steps) {
      if (auto* launch = std::get_if<Launch>(&step.work)) launch->entry = *entry++;
    }
  }

  int64_t workspace_bytes() const override {
    return Driver::kAlignment + exchanged_bytes_ + program_.scratch_bytes();
  }

  void run(std::span<std::byte* const> buffers, std::byte* workspace,
           std::span<double> seconds) override {
    stream_.use([&](Driver& driver) {
      if (workspace != workspace_) bind(buffers, workspace);
      for (const auto& [buffer, offset] : feeds_) {
        std::memcpy(staged_.get() + offset, buffers[buffer], program_.buffers[buffer].bytes());
      }
      status() = {};
      std::ranges::fill(seconds, 0);
      const auto run_stretch = [&](size_t index) { queue(stretches_[index], seconds); };
      const auto run_the_rest = [&] {
        for (size_t index = shared_stretches_; index < stretches_.size(); ++index)
          run_stretch(index);
        finish();
      };
      if (program_.team != nullptr) {
        program_.network = &driver.network(*program_.team);
        program_.team->run_steps(shared_stretches_, run_stretch, involves_other_ranks_);
        // Unlike the CPU, a device can fail in any kernel, and the others must hear of that too.
        program_.team->together(run_the_rest);
      } else {
        run_the_rest();
      }
      for (const auto& [buffer, offset] : results_) {
        std::memcpy(buffers[buffer], staged_.get() + offset, program_.buffers[buffer].bytes());
      }
    });
  }

 private:
  struct Placed {
    int buffer;
    int64_t offset;
  };

  /// Steps that are all captured, or one that cannot be.
  struct Stretch {
    size_t first;
    size_t end;
    bool has_run = false;
    std::function<void()> replay = {};
  };

  // Of the steps that have none yet.
  void divide_into_stretches() {
    const std::vector<Program::Step>& steps = program_.steps;
    const auto is_queued = [&](size_t step) { return steps[step].role == Program::Role::queued; };
    for (size_t first = stretches_.empty() ? 0 : stretches_.back().end; first < steps.size();) {
      size_t end = first + 1;
      while (end < steps.size() && is_queued(first) && is_queued(end)) ++end;
      involves_other_ranks_.push_back(steps[first].role == Program::Role::exchange);
      stretches_.push_back({std::exchange(first, end), end});
    }
  }

  Status& status() const { return *reinterpret_cast<Status*>(staged_.get() + status_offset_); }

  void place_buffers(const std::vector<bool>& used) {
    const auto place = [&](Buffer::Kind kind, int64_t& end) {
      std::vector<Placed> placed;
      for (int index = 0; index < std::ssize(used); ++index) {
        const Buffer& buffer = program_.buffers[index];
        if (!used[index] || buffer.kind != kind || buffer.count == 0) continue;
        placed.push_back(
            {index, std::exchange(end, end + round_up(buffer.bytes(), Driver::kAlignment))});
      }
      return placed;
    };
    feeds_ = place(Buffer::Kind::feed, status_offset_);
    exchanged_bytes_ = status_offset_ + Driver::kAlignment;
    results_ = place(Buffer::Kind::result, exchanged_bytes_);
    Driver& driver = program_.driver;
    staged_ = driver.allocate_pinned(exchanged_bytes_);

    int64_t constant_bytes = 0;
    const std::vector<Placed> constants = place(Buffer::Kind::constant, constant_bytes);
    if (constants.empty()) return;
    constants_ = driver.allocate(constant_bytes);
    for (const auto& [index, offset] : constants) {
      const Buffer& buffer = program_.buffers[index];
      addresses_.buffers[index] = constants_.get() + offset;
      driver.to_device(buffer.value.bytes().data(), addresses_.buffers[index], buffer.bytes());
    }
    driver.synchronize();
  }

  // Returns the number of kernels that it has covered.
  size_t add_steps(std::vector<Kernel>& kernels, size_t first) {
    program_.kernel = first;
    program_.scratch_in_use = 0;
    std::vector<Kernel> run = row_run(std::span(kernels).subspan(first), program_.buffers);
    if (run.size() > 1) {
      emit_row_run(run, program_);
      return run.size();
    }
    Kernel& kernel = kernels[first];
    std::visit(
        [&]<class Kind>(const Kind& core) {
          if constexpr (std::same_as<Kind, Host>) {
            add_host_call(kernel);
          } else {
            emit(core, kernel, program_);
          }
        },
        kernel.core);
    return 1;
  }

  void add_host_call(const Kernel& kernel) {
    const auto bytes = [](const View& view) { return view.size() * size_of(view.dtype); };
    std::vector<Memory> memories;
    std::vector<std::byte*> copies;
    for_each_view(kernel, [&](const View& view) {
      memories.push_back(program_.driver.allocate_pinned(bytes(view)));
      copies.push_back(memories.back().get());
    });
    const auto run_call = [this, bytes, memories, copies,
                           call = std::make_shared<HostCall>(kernel)](const Addresses& at) {
      Driver& driver = program_.driver;
      auto copy = copies.begin();
      for (const View& input : call->kernel().operands) {
        if (input.size() > 0) driver.to_host(at.of(input), *copy, bytes(input));
        ++copy;
      }
      check_status();
      call->run(copies);
      for (const View& output : call->kernel().outputs) {
        if (output.size() > 0) driver.to_device(*copy, at.of(output), bytes(output));
        ++copy;
      }
    };
    program_.add(run_call, Program::Role::host_call);
  }

  // The arena has moved, or this is the first run. Variables never move.
  void bind(std::span<std::byte* const> buffers, std::byte* workspace) {
    workspace_ = workspace;
    for (Stretch& stretch : stretches_) stretch.replay = {};
    exchanged_ = workspace + (-reinterpret_cast<uintptr_t>(workspace) & (Driver::kAlignment - 1));
    for (size_t index = 0; index < buffers.size(); ++index) {
      const Buffer::Kind kind = program_.buffers[index].kind;
      if (kind == Buffer::Kind::arena || kind == Buffer::Kind::variable)
        addresses_.buffers[index] = buffers[index];
    }
    for (const auto* placed : {&feeds_, &results_}) {
      for (const auto& [buffer, offset] : *placed) addresses_.buffers[buffer] = exchanged_ + offset;
    }
    addresses_.buffers[program_.status().buffer] = exchanged_ + status_offset_;
    addresses_.buffers[program_.scratch_buffer()] = exchanged_ + exchanged_bytes_;
    for (Program::Step& step : program_.steps) {
      auto* launch = std::get_if<Launch>(&step.work);
      if (launch == nullptr) continue;
      for (const auto& [argument, view] : launch->pointers) {
        launch->arguments[argument] = reinterpret_cast<int64_t>(addresses_.of(view));
      }
    }
  }

  void queue(Stretch& stretch, std::span<double> seconds) const {
    Driver& driver = program_.driver;
    const std::span steps =
        std::span(program_.steps).subspan(stretch.first, stretch.end - stretch.first);
    const auto queue_step = [&](const Program::Step& step) {
      const auto* launch = std::get_if<Launch>(&step.work);
      if (launch == nullptr) return std::get<Command>(step.work)(addresses_);
      driver.launch(launch->entry, launch->blocks, launch->arguments);
    };
    if (!seconds.empty()) {
      for (const Program::Step& step : steps)
        seconds[step.kernel] += driver.seconds_of([&] { queue_step(step); });
      return;
    }
    const auto queue_all = [&] { std::ranges::for_each(steps, queue_step); };
    // The first run is a plain one: it may be the only one, and libraries load their code in it.
    if (std::exchange(stretch.has_run, true) && steps[0].role == Program::Role::queued &&
        !stretch.replay) {
      stretch.replay = driver.capture(queue_all);
    }
    stretch.replay ? stretch.replay() : queue_all();
  }

  void check_status() const {
    program_.driver.to_host(exchanged_ + status_offset_, staged_.get() + status_offset_,
                            sizeof(Status));
    finish();
  }

  void finish() const {
    program_.driver.synchronize();
    const int64_t failed = status().failed_check;
    if (failed != 0) fail_check(program_.checks[failed - 1], status().value);
  }

  Stream& stream_;
  Program program_;
  std::vector<Stretch> stretches_;
  std::vector<bool> involves_other_ranks_;
  size_t shared_stretches_ = 0;  // The ranks meet after these.
  std::vector<Placed> feeds_;
  std::vector<Placed> results_;
  int64_t status_offset_ = 0;
  int64_t exchanged_bytes_ = 0;
  Memory staged_;
  Memory constants_;

  std::byte* workspace_ = nullptr;
  std::byte* exchanged_ = nullptr;
  Addresses addresses_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(KernelList list, Team* team, Stream& stream,
                                            Driver& driver, const Limits& limits) {
  return std::make_unique<CudaExecutable>(std::move(list), team, stream, driver, limits);
}

}  // namespace weft::detail::cuda
