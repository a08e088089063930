#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/ir/failure.h>
#include <weft/runtime/lower/finite_guards.h>
#include <weft/runtime/lower/graph_fingerprint.h>

#include <algorithm>
#include <unordered_set>

namespace weft::detail {
namespace {

// A function with any update also moves its random streams on.
std::vector<Variable*> updated_among(std::vector<Variable*> variables, const Signature& signature) {
  if (signature.updates.empty()) return {};
  std::unordered_set<Node> updated;
  for (const Update& update : signature.updates) updated.insert(update.variable);
  std::erase_if(variables, [&](const Variable* variable) {
    return !updated.contains(variable->node) && !is_draw(variable->node);
  });
  return variables;
}

// It adds the names of its values to those of the step, which has so many `variables` of its own.
std::string text_of(const DerivedUse& use, InputNames& of_step, size_t variables) {
  InputNames own;
  for (const int64_t source : use.derivation.sources)
    own.variables.push_back(of_step.variables[source]);
  for (int64_t value = 0; value < use.values->count(); ++value) {
    own.variables.push_back(fmt::format("derived{}", of_step.variables.size() - variables));
    of_step.variables.push_back(own.variables.back());
  }
  return "once, and when its variables have changed:\n" + inner_list_text(use.derivation.list, own);
}

}  // namespace

CompiledFunction::CompiledFunction(std::shared_ptr<ExecutorState> executor, Signature signature,
                                   CheckFinite check, int64_t memory_budget,
                                   const Signature* same_as)
    : executor_(std::move(executor)),
      check_(check),
      memory_budget_(memory_budget),
      unguarded_(check == CheckFinite::off ? std::nullopt : std::optional(signature)),
      signature_(unguarded_ ? with_finite_guards(signature) : std::move(signature)),
      variables_(executor_->variables.bind(signature_.variables)),
      updated_(updated_among(variables_, signature_)),
      callers_(signature_, *executor_, memory_budget) {
  if (team() == nullptr) return;
  const Backend& backend = *executor_->backend;
  const uint64_t graph =
      fingerprint_of(same_as != nullptr ? *same_as : signature_, team()->place().ranks);
  fingerprint_ = Fingerprint().add(typeid(backend).name()).add(static_cast<int64_t>(graph)).value();
}

void CompiledFunction::run(std::span<const Tensor> feeds, std::vector<Tensor>& results) {
  const Callers::Lease caller = claim();
  if (check_ == CheckFinite::every_op) search_of(*caller).run(feeds, true);
  try {
    step(*caller, feeds, results, {});
  } catch (const NonFiniteResult&) {
    if (unguarded_) search_of(*caller).run(feeds, false);
    throw;
  }
}

Profile CompiledFunction::profile(std::span<const Tensor> feeds, int runs) {
  if (runs < 1) fail("profile: runs cannot be {}", runs);
  const Callers::Lease caller = claim();
  std::vector<Tensor> results;
  const Plan& plan = step(*caller, feeds, results, {});
  const std::vector<KernelSummary>& kernels = plan.kernels();
  const std::vector<int64_t> tasks = plan.tasks();
  std::vector seconds(runs, std::vector<double>(kernels.size()));
  for (std::vector<double>& times : seconds) step(*caller, feeds, results, times);
  Profile profile;
  std::vector<double> times(runs);
  for (size_t index = 0; index < kernels.size(); ++index) {
    std::ranges::transform(seconds, times.begin(), [&](const auto& run) { return run[index]; });
    std::ranges::nth_element(times, times.begin() + runs / 2);
    profile.kernels.push_back(kernels[index].profile());
    profile.kernels.back().seconds = times[runs / 2];
    if (!tasks.empty()) profile.kernels.back().tasks = tasks[index];
  }
  return profile;
}

Plan& CompiledFunction::step(Caller& caller, std::span<const Tensor> feeds,
                             std::vector<Tensor>& results, std::span<double> seconds) {
  if (team() == nullptr)
    return execute(caller, prepare(caller, feeds, results), feeds, results, seconds);

  const Access using_ranks(team()->users, Access::Mode::write,
                           "the ranks are in another step; they run one at a time");
  SharedVersions& shared = executor_->shared_versions;
  std::optional<Prepared> prepared;
  const bool any_differ = team()->agree([&] {
    prepared.emplace(prepare(caller, feeds, results));
    return Intent{fingerprint_, prepared->plan.exchanges(), shared.any_may_differ(variables_)};
  });
  if (any_differ) shared.make_equal(variables_, *executor_->backend, team()->channel());
  Plan& plan = execute(caller, *prepared, feeds, results, seconds);
  shared.note_equal(updated_);
  return plan;
}

CompiledFunction::Prepared CompiledFunction::prepare(Caller& caller, std::span<const Tensor> feeds,
                                                     const std::vector<Tensor>& results) {
  const bool writes = !updated_.empty() || team() != nullptr;
  Access using_variables =
      executor_->variables.access(writes ? Access::Mode::write : Access::Mode::read);
  signature_.check_feeds(feeds);
  // Another rank's values may replace those of any variable.
  for (Variable* variable : team() != nullptr ? variables_ : updated_) variable->tensor.own();
  caller.addresses.clear();
  for (const Variable* variable : variables_)
    caller.addresses.push_back(variable->tensor.address());
  Plan& plan = caller.plans.plan_for(feeds);
  return {std::move(using_variables), plan,
          caller.results.prepare(plan.result_types(), results, feeds)};
}

Plan& CompiledFunction::execute(Caller& caller, const Prepared& prepared,
                                std::span<const Tensor> feeds, std::vector<Tensor>& results,
                                std::span<double> seconds) {
  for (const auto& [values, derivation] : caller.plans.derived())
    values->provide(derivation.sources, variables_, caller.plans.arena(), caller.addresses);
  prepared.plan.run(caller.plans.arena(), feeds, caller.addresses, prepared.outputs, seconds);
  for (Variable* variable : updated_) ++variable->version;
  caller.results.hand_over(results);
  return prepared.plan;
}

// A plan gives its kernel list away, so this makes one of its own.
std::string CompiledFunction::describe_plan(std::span<const Tensor> feeds) {
  signature_.check_feeds(feeds);
  PlannedStep step = plan_step(signature_, feeds, *executor_, memory_budget_);
  InputNames names = signature_.names();
  std::string text;
  for (const DerivedUse& use : step.derived) text += text_of(use, names, variables_.size());
  text += list_text(step.list, names);
  const FunctionStats stats = Plan(std::move(step.list), *executor_->backend, team()).stats();
  return fmt::format("{}kernels: {}; arena with workspace: {} bytes; copied: {} bytes\n", text,
                     stats.kernels, stats.arena_bytes, stats.bytes_copied);
}

NonFiniteSearch& CompiledFunction::search_of(Caller& caller) const {
  if (!caller.search)
    caller.search = std::make_unique<NonFiniteSearch>(executor_, unguarded_.value());
  return *caller.search;
}

}  // namespace weft::detail
