#include "common/training.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "common/progress.h"
#include "common/stop_signals.h"

namespace samples {
namespace {

using namespace weft;
using Clock = std::chrono::steady_clock;

// Reports skip their save where saving would take more than about a tenth of the time.
constexpr int kWorkPerSave = 10;

std::string label(const StepPlan& plan, int64_t step) {
  if (!plan.reports_are_epochs) return fmt::format("step {}/{}", step, plan.steps);
  return fmt::format("epoch {}/{}", step / plan.report_every, plan.steps / plan.report_every);
}

// Ends the run before its ruined weights replace a good checkpoint.
void require_finite(double loss, int64_t step) {
  if (std::isfinite(loss)) return;
  throw Error(
      fmt::format("the loss is {} at step {}: the learning rate may be too high", loss, step));
}

}  // namespace

void Training::depends_on(const std::vector<Tensor>& data) {
  for (const Tensor& tensor : data) files_.depends_on(tensor.bytes());
}

void Training::run(Executor& executor, const StepPlan& plan,
                   const std::function<double(int64_t step)>& take_step) {
  if (plan.report_every < 1) throw Error("there must be at least one step between reports");
  LossHistory history = files_.open(executor);
  if (history.steps() > plan.steps) {
    throw Error(fmt::format("'{}' holds {} steps, more than the {} of this run",
                            files_.checkpoint(), history.steps(), plan.steps));
  }
  if (history.steps() > 0) fmt::print("resumed after step {}/{}\n", history.steps(), plan.steps);

  std::optional<StopSignals> signals;
  if (files_.are_wanted()) signals.emplace();
  Clock::time_point next_save;
  const auto save = [&] {
    const Clock::time_point start = Clock::now();
    files_.save(executor, history);
    next_save = Clock::now() + kWorkPerSave * (Clock::now() - start);
  };

  while (history.steps() < plan.steps && !StopSignals::received()) {
    const int64_t begin = history.steps() - history.unreported_steps();
    const int64_t end =
        std::min(plan.steps, (history.steps() / plan.report_every + 1) * plan.report_every);
    Progress progress(label(plan, end), end - begin, history.unreported_steps(),
                      history.unreported_loss());
    while (history.steps() < end && !StopSignals::received()) {
      double loss = 0;
      try {
        loss = take_step(history.steps());
      } catch (const Error&) {
        // Another rank has seen the signal first, and ended. The step has changed nothing.
        if (StopSignals::received()) break;
        throw;
      }
      require_finite(loss, history.steps() + 1);
      history.add(loss);
      progress.advance(loss);
    }
    if (history.steps() < end) break;
    history.mark_reported();
    const std::string note = plan.note ? plan.note() : "";
    // Nothing is printed between a signal and the save: Ctrl-C also ends the reader of a pipe.
    if (StopSignals::received()) break;
    if (end < plan.steps && Clock::now() >= next_save) save();
    progress.finish(note);
  }
  save();

  if (!StopSignals::received()) return;
  const std::string& saved = files_.checkpoint();
  if (!files_.are_written_here()) StopSignals::stop();
  fmt::print(stderr, "stopped after step {}/{}{}\n", history.steps(), plan.steps,
             saved.empty() ? "" : fmt::format(" and saved in '{}'; --resume continues", saved));
  StopSignals::stop();
}

void Training::run_epochs(Executor& executor, const Function& step, Batches& batches,
                          int64_t epochs, const Note& note) {
  const int64_t count = batches.count();
  if (count == 0) throw Error("there is too little data for one batch");
  if (epochs > std::numeric_limits<int64_t>::max() / count) throw Error("too many epochs");
  std::vector<Tensor> results;
  run(executor,
      {.steps = epochs * count, .report_every = count, .reports_are_epochs = true, .note = note},
      [&](int64_t number) {
        step.run(batches.get(number / count, number % count), results);
        return results[0].item<double>();
      });
}

}  // namespace samples
