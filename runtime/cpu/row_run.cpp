#include <weft/runtime/backend/row_runs.h>
#include <weft/runtime/cpu/row_run.h>
#include <weft/runtime/cpu/tile_program.h>

namespace weft::detail::cpu {
namespace {

// Below this, all rows stay in the cache anyway, and one thread does the work.
constexpr int64_t kLeastElements = 1 << 15;
constexpr int64_t kLongestRow = 1 << 16;

class DoneAlready final : public CpuKernel {
 public:
  int64_t tasks() const override { return 0; }
  void run(const Frame& /*frame*/) const override {}
};

class RowMap final : public RowKernel {
 public:
  RowMap(Stage& stage, const Target& target)
      : tiling_(tiles_of(stage, target)), program_(std::move(stage), tiling_, target) {}

  int64_t scratch_bytes() const override { return program_.scratch_bytes(); }
  int64_t row_unit() const override { return 1; }
  int64_t work() const override { return element_count(tiling_.dims) * (program_.work() + 1); }

  void run(const Frame& frame) const override {
    run_rows(frame, frame.scratch, 0, tiling_.dims[0]);
  }

  void run_rows(const Frame& frame, std::byte* scratch, int64_t first, int64_t end) const override {
    Index index;
    for (index[0] = first; index[0] < end; index[0] += tiling_.rows) {
      const int64_t rows = std::min(tiling_.rows, end - index[0]);
      for (index[1] = 0; index[1] < tiling_.dims[1]; index[1] += tiling_.cols)
        program_.run(frame, scratch, index, rows, tiling_.cols_at(index));
    }
  }

 private:
  static Tiling tiles_of(const Stage& stage, const Target& target) {
    const int64_t capacity = TileProgram::capacity(stage, 1, target);
    const int64_t cols = even_piece(stage.dims[1], capacity, 16);
    return {stage.dims, 0, 1, std::clamp<int64_t>(capacity / cols, 1, stage.dims[0]), cols};
  }

  Tiling tiling_;
  TileProgram program_;
};

class RowRun final : public CpuKernel {
 public:
  RowRun(std::vector<std::unique_ptr<RowKernel>> kernels, int64_t rows)
      : kernels_(std::move(kernels)), rows_(rows) {
    for (const std::unique_ptr<RowKernel>& kernel : kernels_) {
      block_ = std::max(block_, kernel->row_unit());
      work_ += kernel->work();
      scratch_bytes_ = std::max(scratch_bytes_, kernel->scratch_bytes());
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }
  int64_t tasks() const override { return ceil_div(rows_, block_); }

  void run(const Frame& frame) const override {
    frame.parallel_for(tasks(), work_, [&](int64_t block, int64_t end, std::byte* scratch) {
      for (; block < end; ++block) {
        for (const std::unique_ptr<RowKernel>& kernel : kernels_)
          kernel->run_rows(frame, scratch, block * block_, std::min(rows_, (block + 1) * block_));
      }
    });
  }

 private:
  std::vector<std::unique_ptr<RowKernel>> kernels_;
  int64_t rows_;
  int64_t block_ = 1;
  int64_t work_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<CpuKernel>> prepare_row_run(std::span<const Kernel> kernels,
                                                        const Target& target) {
  if (!kernels[0].is<Reduce>() || element_count(kernels[0].before.dims) < kLeastElements) return {};
  std::vector<Kernel> run = row_run(kernels, target.buffers, kLongestRow);
  if (run.size() < 2) return {};
  const int64_t rows = run[0].after.dims[0];
  std::vector<std::unique_ptr<RowKernel>> members;
  for (Kernel& kernel : run) {
    const auto* core = std::get_if<Reduce>(&kernel.core);
    std::unique_ptr<RowKernel> member = core != nullptr
                                            ? prepare_by_rows(*core, kernel, target)
                                            : std::make_unique<RowMap>(kernel.after, target);
    if (member->row_unit() == 0) break;
    members.push_back(std::move(member));
  }
  const size_t count = members.size();
  std::vector<std::unique_ptr<CpuKernel>> prepared;
  prepared.push_back(std::make_unique<RowRun>(std::move(members), rows));
  if (count < 2 || prepared[0]->tasks() < target.threads) return {};
  while (prepared.size() < count) prepared.push_back(std::make_unique<DoneAlready>());
  return prepared;
}

}  // namespace weft::detail::cpu
