#pragma once

#include "common/run_files.h"

namespace samples {

struct TrainingOptions {
  /// The flags that a resumed run may change, since no step depends on them.
  std::set<std::string> may_change = {};
};

/// Text for the end of a report's line, such as a validation loss.
using Note = std::function<std::string()>;

struct StepPlan {
  int64_t steps = 0;
  int64_t report_every = 100;
  bool reports_are_epochs = false;  ///< Lines start with "epoch 2/10" and not "step 200/1000".
  Note note = {};
};

/// A training loop that reports its progress, and can be stopped and resumed. It adds the flags
/// --checkpoint, --resume and --plot, and saves at reports, at the end, and on Ctrl-C or SIGTERM.
class Training {
 public:
  explicit Training(CommandLine& command_line, const TrainingOptions& options = {})
      : files_(command_line, options.may_change) {}

  /// Whether the user asked for a checkpoint or a plot.
  bool keeps_files() const { return files_.are_wanted(); }

  /// Refuses to resume a run that had other data. Call it before `run`.
  void depends_on(const std::vector<weft::Tensor>& data);

  /// Calls `take_step` with 0, 1, 2, ..., or from where the resumed run stopped; it returns the
  /// loss. What it does must follow from that number and the executor's state alone.
  void run(weft::Executor& executor, const StepPlan& plan,
           const std::function<double(int64_t step)>& take_step);

  /// `step` takes a batch, and its first output is the loss.
  void run_epochs(weft::Executor& executor, const weft::Function& step, weft::Batches& batches,
                  int64_t epochs, const Note& note = {});

 private:
  RunFiles files_;
};

}  // namespace samples
