// The rules that hold others. The vague step calls the transform, and the exact one builds the same
// body again for each step, so it is a reference without any loop.
#include "support/random_graph_choices.h"
#include "support/unrolled.h"

namespace weft {
namespace {

using Local = Choices::Value;
using Locals = std::vector<Local>;

const Local& one_among(Choices& c, const Locals& locals) {
  return locals[c.pick(0, std::ssize(locals) - 1)];
}

Nodes nodes_among(const Locals& locals) {
  Nodes nodes;
  for (const Local& local : locals) nodes.push_back(local.node);
  return nodes;
}

Extents behind(int64_t steps, Extents dims) {
  dims.insert(dims.begin(), steps);
  return dims;
}

// The elements of `y` with the type of the float `model`: as a view where that can be, and else cut
// short or repeated.
Node fitted_to(const Local& model, const Local& y) {
  Node x = cast(y.node, model.node.dtype());
  if (!is_float(y.node.dtype())) x = 0.25 * x;
  if (y.dims == model.dims) return x;
  if (y.dims == Extents(model.dims.rbegin(), model.dims.rend())) return transpose(x);
  const int64_t have = element_count(y.dims);
  const int64_t wanted = element_count(model.dims);
  if (have == wanted) return reshape(x, model.dims);
  if (have == 0) return constant(Tensor::full(model.dims, 0.25, x.dtype()));
  const Node repeated = tile(reshape(x, {have}), {wanted / have + 1});
  return reshape(slice(repeated, 0, 0, wanted), model.dims);
}

// One of `results`, moved by a mix of some others. The rest stay unused.
Node gathered_from(Choices& c, const Locals& results) {
  Node all = one_among(c, results).node;
  for (const auto& [result, dims] : results) {
    if (!is_float(all.dtype()) || c.one_in(3)) continue;
    const auto count = static_cast<double>(element_count(dims));
    const Node weights = constant(random_tensor(dims, c.pick(0, 99), DType::f64));
    const Node mix = reduce_sum(tanh(cast(result, DType::f64)) * weights) / std::sqrt(1 + count);
    all = all + cast(mix, all.dtype());
  }
  return all;
}

/// A random step of a loop, which is the same whenever it is built.
class RandomBody {
 public:
  RandomBody(Choices& c, Locals init, Locals xs)
      : c_(c), start_(c.place()), init_(std::move(init)), xs_(std::move(xs)) {}

  ScanResult operator()(const Choices::Count& number, const Nodes& carry, const Nodes& row) {
    Locals inputs = init_;
    for (size_t index = 0; index < init_.size(); ++index) inputs[index].node = carry[index];
    for (size_t index = 0; index < xs_.size(); ++index)
      inputs.push_back({row[index], {xs_[index].dims.begin() + 1, xs_[index].dims.end()}});
    ScanResult result;
    c_.in_body(start_, inputs, number, [&] { result = build(inputs); });
    return result;
  }

  /// `counts_rows` numbers the steps by their rows, and not by their turns.
  ScanResult unrolled(int64_t steps, bool reverse, bool counts_rows) {
    if (steps == 0) return without_steps();
    int64_t taken = 0;
    const auto step = [&](const Nodes& carry, const Nodes& row) {
      const int64_t number = counts_rows && reverse ? steps - 1 - taken : taken;
      ++taken;
      return (*this)({full({}, number, DType::i64), number}, carry, row);
    };
    return unrolled_scan(step, nodes_among(init_), nodes_among(xs_), steps, reverse);
  }

  Locals with_dims(const ScanResult& result, int64_t steps) const {
    Locals all = init_;
    for (size_t index = 0; index < all.size(); ++index) all[index].node = result.carry[index];
    for (size_t index = 0; index < result.stacked.size(); ++index)
      all.push_back({result.stacked[index], behind(steps, stacked_[index].dims)});
    return all;
  }

 private:
  ScanResult build(Locals inputs) {
    for (Local& input : inputs) input.node = c_.read_in_a_body(input.node);
    Local x = one_among(c_, inputs);
    for (const Local& input : inputs) {
      if (is_float(x.node.dtype()) && c_.coin()) x.node = 0.7 * x.node + 0.6 * fitted_to(x, input);
    }
    const Local y = c_.after_rules(x);
    ScanResult result;
    for (size_t index = 0; index < init_.size(); ++index)
      result.carry.push_back(next_carry(inputs, index, y));
    stacked_ = {y};
    if (c_.coin()) stacked_.push_back(one_among(c_, inputs));
    result.stacked = nodes_among(stacked_);
    return result;
  }

  Node next_carry(const Locals& inputs, size_t index, const Local& y) {
    const Local& carry = inputs[index];
    switch (c_.pick(0, 5)) {
      case 0: return c_.other(carry.dims, carry.node.dtype());
      case 1: return fitted_to(carry, inputs[(index + 1) % inputs.size()]);
      case 2: return fitted_to(carry, y);
      case 3: return tanh(fitted_to(carry, y));
      default: return 0.5 * carry.node + tanh(fitted_to(carry, y));
    }
  }

  // The body is still built, since the vague step needs its leaves and its lengths.
  ScanResult without_steps() {
    Nodes row;
    for (const auto& [rows, dims] : xs_)
      row.push_back(constant(Tensor::zeros(Extents(dims.begin() + 1, dims.end()), rows.dtype())));
    (*this)({full({}, 0, DType::i64), 0}, nodes_among(init_), row);
    ScanResult result{nodes_among(init_)};
    for (const auto& [value, dims] : stacked_)
      result.stacked.push_back(constant(Tensor::zeros(behind(0, dims), value.dtype())));
    return result;
  }

  Choices& c_;
  const Choices::Place start_;
  const Locals init_;
  const Locals xs_;
  Locals stacked_;
};

Local further_float(Choices& c, const Extents& dims) {
  return {c.other(dims, c.float_dtype()), dims};
}

// Those of the operand's lengths can be swapped.
Locals some_carries(Choices& c) {
  Locals init{{c.real(), c.dims()}};
  for (int more = c.one_of({0, 0, 1, 1, 2}); more > 0; --more)
    init.push_back(further_float(c, c.one_in(3) ? Extents(c.pick(0, 2), 2) : c.dims()));
  return init;
}

// The operand along a short axis, or else another value with rows like it.
Locals some_rows(Choices& c) {
  constexpr int64_t kMostSteps = 7;
  const int64_t axis = c.rank() > 0 ? c.pick(0, c.rank() - 1) : 0;
  Locals xs;
  if (c.rank() > 0 && c.length_of(axis) <= kMostSteps && !c.one_in(4)) {
    Extents row = c.dims();
    row.erase(row.begin() + axis);
    xs.push_back({moveaxis(c.any(), axis, 0), behind(c.length_of(axis), row)});
  } else {
    xs.push_back(further_float(c, behind(c.one_of({0, 1, 2, 2, 3, 3, 4, 5}), c.dims())));
  }
  if (c.one_in(3)) xs.push_back(further_float(c, behind(xs[0].dims[0], Extents(c.pick(0, 1), 3))));
  return xs;
}

// The number of a step is a further slice, or a further carry.
Node random_scan(Choices& c) {
  Locals xs = some_rows(c);
  const int64_t steps = xs[0].dims[0];
  const Locals init = c.one_in(8) ? Locals() : some_carries(c);
  if (!init.empty() && c.one_in(4)) xs.clear();
  const ScanOptions options{.length = c.size(steps), .reverse = c.coin()};
  const bool counts_rows = c.coin();
  RandomBody body(c, init, xs);
  const auto step = [&](const Nodes& carry, const Nodes& row) {
    ScanResult result = body({counts_rows ? row.back() : carry.back()}, carry, row);
    if (!counts_rows) result.carry.push_back(carry.back() + 1);
    return result;
  };
  Nodes first = nodes_among(init);
  Nodes rows = nodes_among(xs);
  if (counts_rows) rows.push_back(arange(*options.length));
  if (!counts_rows) first.push_back(full({}, 0, DType::i64));
  const ScanResult result = c.unrolls() ? body.unrolled(steps, options.reverse, counts_rows)
                                        : scan(step, first, rows, options);
  return gathered_from(c, body.with_dims(result, steps));
}

Node random_vmap(Choices& c) {
  const Locals xs = some_rows(c);
  const int64_t steps = xs[0].dims[0];
  RandomBody body(c, {}, xs);
  const auto function = [&](const Nodes& row) { return body({row.back()}, {}, row).stacked; };
  Nodes rows = nodes_among(xs);
  rows.push_back(arange(dim(rows[0], 0)));
  const ScanResult result =
      c.unrolls() ? body.unrolled(steps, false, true) : ScanResult{.stacked = vmap(function, rows)};
  return gathered_from(c, body.with_dims(result, steps));
}

Node random_while_loop(Choices& c) {
  constexpr int64_t kMostSteps = 3;
  const Locals init = some_carries(c);
  const Choices::Count steps = c.count(kMostSteps);
  const WhileOptions options{.max_steps = kMostSteps + c.pick(0, 1)};
  RandomBody body(c, init, {});
  const auto goes_on = [&](const Nodes& state) { return state.back() < steps.node; };
  const auto step = [&](const Nodes& state) {
    Nodes next = body({state.back()}, state, {}).carry;
    next.push_back(state.back() + 1);
    return next;
  };
  Nodes first = nodes_among(init);
  first.push_back(full({}, 0, DType::i64));
  const Nodes last = c.unrolls() ? body.unrolled(steps.value, false, false).carry
                                 : while_loop(goes_on, step, first, options);
  return gathered_from(c, body.with_dims({last}, 0));
}

Local through_a_body(Choices& c, const Local& x) {
  Local y;
  c.in_body(c.place(), {x}, {}, [&] { y = c.after_rules(x); });
  return y;
}

Node random_cond(Choices& c) {
  const Local x{c.real(), c.dims()};
  const Choices::Count choice = c.count(1);
  Locals results;
  const Branch if_true = [&] {
    results = {through_a_body(c, x), further_float(c, x.dims)};
    if (!is_float(results[0].node.dtype()))
      results[0].node = 0.25 * cast(results[0].node, DType::f64);
    return nodes_among(results);
  };
  const Branch if_false = [&] {
    return Nodes{fitted_to(results[0], through_a_body(c, x)), fitted_to(results[1], x)};
  };
  Nodes picked;
  if (c.unrolls()) {
    const std::array sides{if_true(), if_false()};
    picked = sides[1 - choice.value];
  } else {
    picked = cond(choice.node == 1, if_true, if_false);
  }
  return gathered_from(c, {{picked[0], results[0].dims}, {picked[1], results[1].dims}});
}

// By a new node, so that no path to it leads through the carries of a loop around.
Node derivative_of_rules(Choices& c, bool is_forward) {
  const Local x{0.9 * c.real(), c.dims()};
  const Node y = tanh(cast(through_a_body(c, x).node, x.node.dtype()));
  return tanh(is_forward ? jvp(y, {x.node}, {cos(x.node)}) : gradients(reduce_sum(y), {x.node})[0]);
}

}  // namespace

const std::vector<Rule>& transform_rules() {
  static const std::vector<Rule> kAll{
      {"scan", random_scan},
      {"vmap", random_vmap},
      {"while_loop", random_while_loop},
      {"cond", random_cond},
      {"derivative_of_rules", [](Choices& c) { return derivative_of_rules(c, c.coin()); }},
  };
  return kAll;
}

}  // namespace weft
