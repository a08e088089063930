#include <weft/graph/fingerprint.h>
#include <weft/graph/format.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/ir/plan_text.h>

#include <algorithm>

namespace weft::detail {
namespace {

constexpr size_t kMaxPlans = 64;

bool overlap(const Tensor& a, const Tensor& b) {
  const std::span x = a.bytes();
  const std::span y = b.bytes();
  const std::less<> before;
  return before(x.data(), y.data() + y.size()) && before(y.data(), x.data() + x.size());
}

bool can_refill(const Tensor& result, const TensorType& type, std::span<const Tensor> feeds) {
  return result.is_sole_owner() && result.dtype() == type.dtype && result.shape() == type.shape &&
         std::ranges::none_of(feeds, [&](const Tensor& feed) { return overlap(feed, result); });
}

}  // namespace

CompiledFunction::CompiledFunction(std::shared_ptr<ExecutorState> executor, Signature signature,
                                   CheckFinite check, const Signature* same_as)
    : executor_(std::move(executor)),
      check_(check),
      search_(check == CheckFinite::off ? nullptr
                                        : std::make_unique<NonFiniteSearch>(executor_, signature)),
      signature_(search_ ? with_finite_guards(signature) : std::move(signature)),
      variables_(executor_->variables.bind(signature_.variables)),
      arena_(*executor_->backend) {
  if (team() == nullptr) return;
  const Backend& backend = *executor_->backend;
  const uint64_t graph = (same_as != nullptr ? *same_as : signature_).fingerprint();
  fingerprint_ = Fingerprint().add(typeid(backend).name()).add(static_cast<int64_t>(graph)).value();
}

void CompiledFunction::run(std::span<const Tensor> feeds, std::vector<Tensor>& results) {
  const Access running = claim();
  if (check_ == CheckFinite::every_op) search_->run(feeds, true);
  try {
    step(feeds, results, {});
  } catch (const Error& error) {
    if (search_ && is_from_finite_guard(error)) search_->run(feeds, false);
    throw;
  }
}

Profile CompiledFunction::profile(std::span<const Tensor> feeds, int runs) {
  if (runs < 1) fail("profile: runs cannot be {}", runs);
  const Access running = claim();
  std::vector<Tensor> results;
  const std::vector<KernelSummary>& kernels = step(feeds, results, {}).kernels();
  std::vector seconds(runs, std::vector<double>(kernels.size()));
  for (std::vector<double>& times : seconds) step(feeds, results, times);
  Profile profile;
  std::vector<double> times(runs);
  for (size_t index = 0; index < kernels.size(); ++index) {
    std::ranges::transform(seconds, times.begin(), [&](const auto& run) { return run[index]; });
    std::ranges::nth_element(times, times.begin() + runs / 2);
    profile.kernels.push_back(kernels[index].profile());
    profile.kernels.back().seconds = times[runs / 2];
  }
  return profile;
}

Plan& CompiledFunction::step(std::span<const Tensor> feeds, std::vector<Tensor>& results,
                             std::span<double> seconds) {
  VariableStore& store = executor_->variables;
  std::optional<Access> using_ranks;
  std::optional<Access> using_variables;
  Plan* plan = nullptr;
  const auto get_ready = [&] {
    const bool writes = !signature_.updates.empty() || team() != nullptr;
    using_variables.emplace(store.access(writes ? Access::Mode::write : Access::Mode::read));
    plan = &prepare(feeds, results);
    return Intent{fingerprint_, plan->exchanges(), store.edits() != edits_shared_};
  };
  if (team() != nullptr) {
    using_ranks.emplace(team()->users, Access::Mode::write,
                        "the ranks are in another step; they run one at a time");
    if (team()->agree(get_ready)) store.make_equal(signature_.variables, team()->channel());
    edits_shared_ = store.edits();
  } else {
    get_ready();
  }
  plan->run(arena_, feeds, variables_, outputs_, seconds);
  if (executor_->team != nullptr && team() == nullptr && !signature_.updates.empty()) {
    for (const Update& update : signature_.updates) store.note_edit(update.variable);
    for (const auto& [name, draws] : signature_.streams) store.note_edit(draws[0]);
  }
  results.assign(outputs_.begin(), outputs_.end());
  outputs_.clear();
  return *plan;
}

Plan& CompiledFunction::prepare(std::span<const Tensor> feeds, const std::vector<Tensor>& results) {
  signature_.check_feeds(feeds);
  Plan& plan = plan_for(feeds);
  arena_.reserve(plan.stats().arena_bytes);

  // `feeds` may be `results` itself, so that stays as it is until the step has run.
  outputs_.clear();
  for (const TensorType& type : plan.result_types()) {
    const size_t slot = outputs_.size();
    const bool refill = slot < results.size() && can_refill(results[slot], type, feeds);
    outputs_.push_back(refill ? results[slot] : Tensor::empty(type.shape, type.dtype));
  }
  return plan;
}

// A plan gives its kernel list away, so this makes one of its own.
std::string CompiledFunction::describe_plan(std::span<const Tensor> feeds) {
  const Access running = claim();
  signature_.check_feeds(feeds);
  std::string text;
  const Plan plan(
      lower(signature_, feeds, executor_->team, executor_->options.lazy_reshape).list,
      *executor_->backend, executor_->options,
      [&](const KernelList& list, int64_t /*bytes*/) { text = plan_text(list, signature_); });
  const FunctionStats& stats = plan.stats();
  return fmt::format("{}kernels: {}; arena with workspace: {} bytes; copied: {} bytes\n", text,
                     stats.kernels, stats.arena_bytes, stats.bytes_copied);
}

FunctionStats CompiledFunction::stats() {
  const Access running = claim();
  FunctionStats stats = plans_.empty() ? FunctionStats{} : plans_.front().plan.stats();
  stats.plans_built = plans_built_;
  return stats;
}

Access CompiledFunction::claim() {
  return {users_, Access::Mode::write,
          "the function is already running; compile one for each thread"};
}

Plan& CompiledFunction::plan_for(std::span<const Tensor> feeds) {
  const auto found = std::ranges::find_if(plans_, [&](const Entry& entry) {
    return std::ranges::equal(entry.feed_shapes, feeds, {}, {}, &Tensor::shape) &&
           std::ranges::all_of(entry.guards, [&](auto& guard) { return guard->holds_for(feeds); });
  });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return found->plan;
  }
  std::vector<Shape> shapes;
  for (const Tensor& feed : feeds) shapes.push_back(feed.shape());
  auto [list, guards] = lower(signature_, feeds, executor_->team, executor_->options.lazy_reshape);
  // A step that cannot fit is reported as that, not as the first limit that its kernels exceed.
  const auto reserve = [&](const KernelList& /*list*/, int64_t bytes) { arena_.reserve(bytes); };
  plans_.push_front({std::move(shapes), std::move(guards),
                     Plan(std::move(list), *executor_->backend, executor_->options, reserve)});
  ++plans_built_;
  if (plans_.size() > kMaxPlans) plans_.pop_back();
  return plans_.front().plan;
}

}  // namespace weft::detail
