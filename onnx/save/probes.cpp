#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/onnx/save/probes.h>

#include <bit>
#include <random>

namespace weft::detail::onnx {
namespace {

// The search for groups tries their subsets.
constexpr size_t kMostUnknowns = 16;
constexpr size_t kProbes = 8;

bool is_steady(const Series& series) {
  return std::ranges::count(series, series[0]) == std::ssize(series);
}

template <class Function>
Series zipped(const Series& a, const Series& b, const Function& function) {
  Series result(a.size());
  std::ranges::transform(a, b, result.begin(), function);
  return result;
}

}  // namespace

Probes::Probes(GraphWriter& writer, const Node& node, const Trial& trial)
    : writer_(writer), node_(node) {
  find_unknowns();
  if (unknowns_.empty()) {
    probes_.emplace_back();
    return;
  }
  find_groups(trial);
  choose_probes(trial);
  for (size_t group = 0; group < groups_; ++group) {
    const auto member = std::ranges::find(unknowns_, group, &Unknown::group) - unknowns_.begin();
    Series series;
    for (const Choice& probe : probes_) series.push_back(probe[member]);
    known_.push_back({series, [this, group] { return value_of_group(group); }});
  }
}

void Probes::refuse() {
  fail(
      "its kernels depend on the dynamic lengths in a way that cannot be written; give those "
      "inputs fixed shapes");
}

void Probes::find_unknowns() {
  for (size_t input = 0; input < node_.inputs().size(); ++input) {
    const TensorType& type = type_of(node_.inputs()[input]);
    if (!type.shape.has_rank()) fail("the rank of an input must be known");
    for (int axis = 0; axis < type.shape.rank(); ++axis) {
      if (!type.shape[axis].is_fixed())
        unknowns_.push_back({input, axis, false, type.shape[axis].min()});
    }
    if (use_of(node_, input) != Use::plan_time) continue;
    if (!type.shape.is_fixed()) refuse();
    for (int64_t index = 0; index < type.shape.element_count().value(); ++index) {
      const Interval bounds = type.values ? type.values->at(index) : Interval{};
      if (!bounds.is_fixed())
        unknowns_.push_back({input, index, true, std::max<int64_t>(bounds.min, 0)});
    }
  }
  if (unknowns_.size() > kMostUnknowns) refuse();
}

int64_t Probes::common_length() const {
  return std::ranges::max(unknowns_, {}, &Unknown::least).least + 12;
}

Probes::Choice Probes::with_some_at(uint32_t members, int64_t value) const {
  Choice choice(unknowns_.size(), common_length());
  for (size_t index = 0; index < choice.size(); ++index) {
    if ((members >> index & 1) != 0) choice[index] = value;
  }
  return choice;
}

// With all of them equal at first, a group is a smallest set that can change by itself.
void Probes::find_groups(const Trial& trial) {
  if (!passes(Choice(unknowns_.size(), common_length()), trial)) refuse();
  const auto can_change = [&](uint32_t members, int64_t by) {
    return passes(with_some_at(members, common_length() + by), trial);
  };
  uint32_t left = (1U << unknowns_.size()) - 1;
  const auto add_group = [&](uint32_t members) {
    for (size_t index = 0; index < unknowns_.size(); ++index) {
      if ((members >> index & 1) != 0) unknowns_[index].group = groups_;
    }
    ++groups_;
    left &= ~members;
  };
  for (int size = 1; 2 * size <= std::popcount(left); ++size) {
    for (uint32_t members = 1; members <= left; ++members) {
      if ((members & ~left) != 0 || std::popcount(members) != size) continue;
      if (can_change(members, -1) || can_change(members, 1)) add_group(members);
    }
  }
  if (left != 0) add_group(left);
}

// Short and long ones, since an op may treat them differently.
void Probes::choose_probes(const Trial& trial) {
  constexpr size_t kAttempts = 200;
  std::minstd_rand engine;
  const int64_t longest = groups_ <= 4 ? 2000 : 100;
  for (size_t attempt = 0; attempt < kAttempts && probes_.size() < kProbes; ++attempt) {
    const int64_t range = std::array<int64_t, 4>{4, 20, 100, longest}[attempt % 4];
    Extents of_group(groups_);
    for (int64_t& value : of_group) value = 3 + static_cast<int64_t>(engine() % range);
    for (const Unknown& unknown : unknowns_) {
      if (of_group[unknown.group] < unknown.least) of_group[unknown.group] += unknown.least;
    }
    Choice choice;
    for (const Unknown& unknown : unknowns_) choice.push_back(of_group[unknown.group]);
    if (passes(choice, trial)) probes_.push_back(choice);
  }
  if (probes_.size() < kProbes) refuse();
}

void Probes::with_types(const Choice& choice, const Trial& use) const {
  std::vector<TensorType> types;
  for (const Node& input : node_.inputs()) types.push_back(type_of(input));
  for (size_t index = 0; index < unknowns_.size(); ++index) {
    const Unknown& unknown = unknowns_[index];
    const int64_t value = choice[index];
    TensorType& type = types[unknown.input];
    if (unknown.is_element) {
      if (!type.values) type.values.emplace(type.shape.element_count().value());
      type.values->at(unknown.index) = {value, value};
    } else {
      type.shape = with_length(type.shape, unknown.index, value);
    }
  }
  std::vector<const TensorType*> pointers;
  pointers.reserve(types.size());
  for (const TensorType& type : types) pointers.push_back(&type);
  use(ShapeContext(pointers));
}

bool Probes::passes(const Choice& choice, const Trial& trial) const {
  try {
    with_types(choice, trial);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Probes::for_each(const Trial& use) const {
  for (const Choice& probe : probes_) with_types(probe, use);
}

Count Probes::value_of(const Unknown& unknown) {
  const Node& input = node_.inputs()[unknown.input];
  if (!unknown.is_element) return writer_.length_of(input, unknown.index);
  Count all = writer_.count_of(input);
  if (input.shape().element_count() == 1) return all;
  return writer_.emit.op("Gather",
                         {std::get<Value>(all), writer_.emit.vector(Extents{unknown.index})});
}

// The length that its members broadcast to. Inputs that need not be computed count only if there
// are no others.
Count Probes::value_of_group(size_t group) {
  std::vector<Unknown> members;
  std::ranges::copy_if(unknowns_, std::back_inserter(members),
                       [&](const Unknown& x) { return x.group == group; });
  const auto is_unread = [&](const Unknown& x) {
    return use_of(node_, x.input) == Use::gradient_only;
  };
  if (!std::ranges::all_of(members, is_unread)) std::erase_if(members, is_unread);
  Emitter& emit = writer_.emit;
  Values lengths;
  for (const Unknown& member : members) lengths.push_back(emit.vector(Counts{value_of(member)}));
  if (lengths.size() == 1) return lengths[0];
  const Value longest = emit.op("Max", lengths);
  // The factor is 0 if any length is, and else 1.
  lengths.push_back(emit.vector(Extents{1}));
  return emit.op("Mul", {longest, emit.op("Min", lengths)});
}

bool Probes::may_broadcast(const Unknown& unknown) const {
  const bool has_company = std::ranges::count(unknowns_, unknown.group, &Unknown::group) > 1;
  return has_company && !unknown.is_element && unknown.least <= 1;
}

bool Probes::may_broadcast(size_t input) const {
  return std::ranges::any_of(
      unknowns_, [&](const Unknown& x) { return x.input == input && may_broadcast(x); });
}

Value Probes::input(size_t index) {
  const Node& node = node_.inputs()[index];
  if (!may_broadcast(index)) return writer_.value_of(node);
  Counts dims(node.shape().rank(), 1);
  for (const Unknown& unknown : unknowns_) {
    if (unknown.input == index && may_broadcast(unknown))
      dims[unknown.index] = value_of_group(unknown.group);
  }
  return writer_.emit.expand(writer_.value_of(node), dims);
}

Count Probes::formula_for(const Series& series) {
  if (is_steady(series)) return series[0];
  const std::optional<Formula> formula = fit(series);
  if (!formula) refuse();
  if (std::ranges::count(known_, series, &Formula::series) == 0) known_.push_back(*formula);
  return formula->write();
}

// A multiple of a known formula, plus a number.
std::optional<Probes::Formula> Probes::fit_line(const Series& series) const {
  if (is_steady(series)) return Formula{series, [number = series[0]] { return Count(number); }};
  for (const Formula& base : known_) {
    const auto [low, high] = std::ranges::minmax_element(base.series);
    if (*low == *high) continue;
    const int64_t slope =
        (series[high - base.series.begin()] - series[low - base.series.begin()]) / (*high - *low);
    const Series rest = zipped(series, base.series, [slope](int64_t y, int64_t x) {
      return static_cast<int64_t>(static_cast<uint64_t>(y) - static_cast<uint64_t>(slope) * x);
    });
    if (!is_steady(rest)) continue;
    return Formula{series, [&emit = writer_.emit, write = base.write, slope, shift = rest[0]] {
                     return emit.sum(emit.product(write(), slope), shift);
                   }};
  }
  return std::nullopt;
}

std::optional<Probes::Formula> Probes::fit(const Series& series) const {
  if (std::optional<Formula> line = fit_line(series)) return line;
  Emitter& emit = writer_.emit;
  for (const Formula& part : known_) {
    const Series rests =
        zipped(series, part.series, [](int64_t y, int64_t x) { return x > 1 ? y % x : 1; });
    const bool divides = is_steady(rests) && rests[0] == 0;
    const std::optional<Formula> factor =
        divides ? fit(zipped(series, part.series, std::divides())) : std::nullopt;
    if (factor)
      return Formula{series,
                     [&emit, a = part.write, b = factor->write] { return emit.product(a(), b()); }};
  }
  for (const Formula& part : known_) {
    const std::optional<Formula> term = fit_line(zipped(series, part.series, std::minus()));
    if (term)
      return Formula{series,
                     [&emit, a = part.write, b = term->write] { return emit.sum(a(), b()); }};
  }
  return std::nullopt;
}

}  // namespace weft::detail::onnx
