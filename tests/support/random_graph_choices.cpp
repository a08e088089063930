#include "support/random_graph_choices.h"

#include <cmath>

namespace weft {
namespace {

constexpr int64_t kMostAxes = 6;
constexpr int kMostNestedBodies = 3;
// No sum of a few round numbers, so that a comparison with it does not hang on rounding.
constexpr double kThreshold = 0.1234567;

Node jittered(const Node& x, uint64_t seed) {
  if (!is_float(x.dtype())) return x;
  const int bits = x.dtype() == DType::f64   ? 52
                   : x.dtype() == DType::f32 ? 23
                   : x.dtype() == DType::f16 ? 10
                                             : 7;
  const double most = std::ldexp(2, -bits);
  return x * constant(random_tensor(x.shape(), seed, x.dtype(), 1 - most, 1 + most));
}

}  // namespace

Choices::Choices(uint64_t seed, const RandomGraphOptions& options)
    : engine_(seed),
      jitter_(options.jitter),
      has_transforms_(options.transforms),
      is_large_(one_in(50) && options.large),
      most_elements_(is_large_ ? 60'000 : 2'000) {
  const DType narrow = one_of({DType::f32, DType::f32, DType::f32, DType::f16, DType::bf16});
  if (pick(1, 5) <= 2 && options.narrow_floats) graph.narrowest = narrow;
}

int64_t Choices::pick(int64_t low, int64_t high) {
  if (high < low) throw Error("there is nothing to pick from");
  return low + static_cast<int64_t>(engine_() % (high - low + 1));
}

int64_t Choices::length() {
  if (one_in(60)) return 0;
  return is_large_ ? one_of({1, 3, 8, 16, 33, 64, 100, 130, 257, 600})
                   : one_of({1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 17, 40});
}

DType Choices::float_dtype() {
  if (graph.narrowest == DType::f64) return DType::f64;
  return one_of({graph.narrowest, graph.narrowest, graph.narrowest, DType::f32, DType::f64});
}

DType Choices::any_dtype() {
  return coin() ? float_dtype() : one_of({DType::i32, DType::i64, DType::u8, DType::boolean});
}

Size Choices::size(int64_t value) {
  if (!one_in(4) || !is_vague_) return value;
  return fed(value);
}

Node Choices::fed(int64_t value) {
  fed_sizes_.emplace_back(placeholder("n", {}, DType::i64), Tensor::full({}, value, DType::i64));
  return fed_sizes_.back().first;
}

Node Choices::any() { return operand_; }

Node Choices::as_real(const Node& x) {
  const DType dtype = float_dtype();
  return is_float(x.dtype()) ? x : 0.25 * cast(x, dtype);
}

Node Choices::real() { return as_real(operand_); }

Node Choices::integer() {
  const DType dtype = one_of({DType::i32, DType::i64, DType::u8});
  return cast(is_float(operand_.dtype()) ? 5 * tanh(operand_) + kThreshold : operand_, dtype);
}

Node Choices::truth() {
  return is_float(operand_.dtype()) ? operand_ > kThreshold : cast(operand_, DType::boolean);
}

Choices& Choices::with_rank(int64_t wanted) {
  if (rank() > wanted) {
    const int64_t last = rank() - wanted;
    operand_ = flatten(operand_, 0, last);
    dims_[last] = element_count({dims_.begin(), dims_.begin() + last + 1});
    dims_.erase(dims_.begin(), dims_.begin() + last);
  }
  while (rank() < wanted) {
    const int64_t copies = pick(1, 3);
    operand_ = broadcast_shape(operand_, {copies, shape_of(operand_)});
    dims_.insert(dims_.begin(), copies);
  }
  return *this;
}

int64_t Choices::elements() const { return element_count(dims_); }

int64_t Choices::axis() {
  if (rank() == 0) with_rank(1);
  return pick(-rank(), rank() - 1);
}

Extents Choices::dims_with(int64_t axis, int64_t length) const {
  Extents dims = dims_;
  dims[axis < 0 ? axis + rank() : axis] = length;
  return dims;
}

Node Choices::other(const Extents& dims, DType dtype) {
  return depth_ > 0 && coin() ? value_of_a_body(dims, dtype) : value_of_the_graph(dims, dtype);
}

Node Choices::value_of_a_body(const Extents& dims, DType dtype) {
  const auto start = static_cast<size_t>(pick(0, 100));
  for (size_t tried = 0; tried < locals_.size(); ++tried) {
    const auto& [value, found] = locals_[(start + tried) % locals_.size()];
    if (element_count(found) != element_count(dims)) continue;
    if (is_float(value.dtype()) != is_float(dtype)) continue;
    return cast(found == dims ? value : reshape(value, dims), dtype);
  }
  if (numbers_.empty()) return value_of_the_graph(dims, dtype);
  Extents two_rows = dims;
  two_rows.insert(two_rows.begin(), 2);
  const Node table = value_of_the_graph(two_rows, dtype);
  return gather(table, some_step_number().node % 2, 0);
}

Node Choices::value_of_the_graph(const Extents& dims, DType dtype) {
  const auto start = static_cast<size_t>(pick(0, 100));
  const bool wants_known = !one_in(4);
  for (size_t tried = 0; wants_known && tried < known_values_; ++tried) {
    const size_t index = (start + tried) % known_values_;
    const Extents found = graph.exact.values[index].shape().extents();
    if (element_count(found) != element_count(dims)) continue;
    Node value = step().values[index];
    if (is_float(value.dtype()) != is_float(dtype)) continue;
    value = cast(read_in_a_body(value), dtype);
    if (found == Extents(dims.rbegin(), dims.rend()) && coin()) return transpose(value);
    return found == dims ? value : reshape(value, dims);
  }
  const Kind kind = one_of({Kind::placeholder, Kind::variable, Kind::variable, Kind::constant});
  const double low = is_float(dtype) ? -1 : 0;
  const double high = is_float(dtype) ? 1 : dtype == DType::boolean ? 2 : 6;
  if (!one_in(4)) return read_in_a_body(leaf(kind, dims, dtype, low, high));
  return transpose(read_in_a_body(leaf(kind, {dims.rbegin(), dims.rend()}, dtype, low, high)));
}

// The unrolled graph rounds each step's share of this value's gradient, and a loop does not.
Node Choices::read_in_a_body(const Node& outer) const {
  return jitter_ != 0 && !is_vague_ && depth_ > 0 ? jittered(outer, jitter_ * 1000 + 250) : outer;
}

Node Choices::beside(const Node& x) {
  Extents dims = dims_;
  if (coin()) {
    dims.erase(dims.begin(), dims.begin() + pick(0, rank()));
    for (int64_t& length : dims) length = one_in(3) ? 1 : length;
  }
  return other(dims, x.dtype());
}

Node Choices::indices(const Extents& dims, int64_t low, int64_t end) {
  if (end <= low) throw Error("there is no valid index");
  const DType dtype = one_of({DType::i64, DType::i32});
  if (one_in(depth_ > 0 ? 2 : 3)) return other(dims, dtype) * 7 % (end - low) + low;
  if (next_value_ == graph.exact.values.size())
    graph.index_feeds.push_back(graph.exact.feeds.size());
  return leaf(Kind::placeholder, dims, dtype, static_cast<double>(low), static_cast<double>(end));
}

Node Choices::float_leaf() {
  const RandomGraph::Leaf& chosen = graph.leaves[pick(0, static_cast<int64_t>(known_leaves_) - 1)];
  return chosen.feed ? step().inputs[*chosen.feed] : chosen.exact;
}

Shape Choices::vague_shape(const Extents& dims, uint64_t seed) {
  std::minstd_rand draw(seed);
  if (draw() % 10 == 0) return Shape::unknown_rank();
  std::vector<Dim> bounds;
  for (const int64_t length : dims) {
    const auto least = static_cast<int64_t>(draw() % (length + 1));
    const int64_t most =
        draw() % 4 == 0 ? Dim::kUnbounded : length + static_cast<int64_t>(draw() % 4);
    bounds.push_back(draw() % 4 == 0 ? Dim(length) : Dim::dynamic(least, most));
  }
  return Shape(bounds);
}

// The first run of a rule makes the leaf for both steps.
Node Choices::leaf(Kind kind, const Extents& dims, DType dtype, double low, double high) {
  const uint64_t seed = engine_();
  if (next_value_++ < graph.exact.values.size()) return step().values[next_value_ - 1];
  if (element_count(dims) > most_elements_) throw Error("the leaf is too large");
  const Tensor value = random_tensor(dims, seed, dtype, low, high);
  const std::string name = leaf_name(graph.exact.values.size());
  Node exact = kind == Kind::placeholder ? placeholder(name, dims, dtype)
               : kind == Kind::variable  ? variable(name, value)
                                         : constant(value);
  Node vague = exact;
  std::optional<size_t> feed;
  if (kind == Kind::placeholder) {
    vague = placeholder(name, vague_shape(dims, seed), dtype);
    feed = graph.exact.feeds.size();
    graph.exact.inputs.push_back(exact);
    graph.exact.feeds.push_back(value);
    graph.vague.inputs.push_back(vague);
    graph.vague.feeds.push_back(value);
  }
  if (kind != Kind::constant && is_float(dtype)) graph.leaves.push_back({exact, feed});
  graph.exact.values.push_back(exact);
  graph.vague.values.push_back(vague);
  return exact;
}

void Choices::add_first_leaf() {
  Extents dims;
  do {
    dims.resize(one_of({0, 1, 2, 2, 2, 3, 3, 4, 4}));
    for (int64_t& each : dims) each = length();
  } while (element_count(dims) > most_elements_ / 2 || (is_large_ && element_count(dims) < 4000));
  leaf(one_of({Kind::placeholder, Kind::placeholder, Kind::variable}), dims, float_dtype(), -1, 1);
}

void Choices::add_variable(const Extents& dims, DType dtype) {
  next_value_ = graph.exact.values.size();
  leaf(Kind::variable, dims, dtype, 0, 2);
}

const Rule& Choices::some_rule() {
  const bool nests = has_transforms_ && depth_ < kMostNestedBodies && one_in(depth_ == 0 ? 2 : 3);
  const std::vector<Rule>& rules = nests ? transform_rules() : all_rules();
  while (true) {
    const Rule& rule = rules[pick(0, std::ssize(rules) - 1)];
    if (depth_ == 0 || rule.suits_a_body) return rule;
  }
}

Choices::Count Choices::count(int64_t most) {
  const int64_t value = pick(0, most);
  Count own{is_vague_ ? fed(value) : full({}, value, DType::i64), value};
  if (numbers_.empty() || one_in(4)) return own;
  const Count& number = some_step_number();
  return {(own.node + number.node) % (most + 1), (value + number.value) % (most + 1)};
}

void Choices::in_body(const Place& start, const std::vector<Value>& inputs,
                      const std::optional<Count>& number, const std::function<void()>& build) {
  engine_ = start.engine;
  next_value_ = start.next_value;
  next_result_ = start.next_result;
  const std::tuple outside(operand_, dims_, depth_, locals_, numbers_);
  ++depth_;
  locals_.insert(locals_.end(), inputs.begin(), inputs.end());
  if (number) numbers_.push_back(*number);
  build();
  std::tie(operand_, dims_, depth_, locals_, numbers_) = outside;
}

Choices::Value Choices::after_rules(Value x) {
  for (int left = one_of({0, 1, 1, 1, 2, 2, 3}); left > 0; --left) {
    const Rule& rule = some_rule();
    operand_ = x.node;
    dims_ = x.dims;
    x.node = rule.build(*this);
    if (next_result_ == results_.size()) {
      results_.push_back(dims_within_limits(x.node));
      graph.rules.emplace_back(rule.name);
    }
    x.dims = results_[next_result_++];
    if (jitter_ != 0 && !is_vague_) x.node = jittered(x.node, jitter_ * 1000 + 500 + next_result_);
    locals_.push_back(x);
  }
  return x;
}

Extents Choices::dims_within_limits(const Node& exact) const {
  Extents dims = exact.shape().extents();
  if (std::ssize(dims) > kMostAxes || element_count(dims) > most_elements_)
    throw Error("too large");
  return dims;
}

bool Choices::try_to_add(const Build& build, size_t operand) {
  const RandomGraph before = graph;
  const std::mt19937_64 start = engine_;
  known_values_ = graph.exact.values.size();
  results_.clear();
  known_leaves_ = graph.leaves.size();
  const auto run = [&](bool is_vague) {
    is_vague_ = is_vague;
    engine_ = start;
    next_value_ = known_values_;
    next_result_ = 0;
    operand_ = step().values[operand];
    dims_ = graph.exact.values[operand].shape().extents();
    Node result = build(*this);
    is_vague_ = false;
    return result;
  };
  Node exact;
  try {
    exact = run(false);
    dims_within_limits(exact);
  } catch (const Error&) {
    graph = before;
    depth_ = 0;
    locals_.clear();
    numbers_.clear();
    return false;
  }
  // What is valid on fixed shapes is valid on their bounds, so an error here is a fault.
  const Node vague = run(true);
  if (jitter_ != 0) exact = jittered(exact, jitter_ * 1000 + known_values_);
  graph.exact.values.push_back(exact);
  graph.vague.values.push_back(vague);
  return true;
}

RandomGraph Choices::finish() && {
  for (const auto& [input, feed] : fed_sizes_) {
    graph.vague.inputs.push_back(input);
    graph.vague.feeds.push_back(feed);
  }
  return std::move(graph);
}

}  // namespace weft
