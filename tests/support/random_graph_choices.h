// The operands and the random settings of the rules that grow a random graph.
#pragma once

#include <random>

#include "support/random_graph.h"

namespace weft {

struct Rule;

/// A rule runs twice on the same random numbers: for the exact step, and then for the vague one.
/// So it must decide by `dims()` and its draws alone, never by a node's shape.
class Choices {
 public:
  using Build = std::function<Node(Choices&)>;

  /// A node, with the lengths that it has in the exact step.
  struct Value {
    Node node;
    Extents dims;
  };
  /// An i64 scalar. In the exact step its value is known, so that C++ can loop and branch on it.
  struct Count {
    Node node;
    int64_t value = 0;
  };
  /// How far a rule has come. From the same place, it makes the same choices and finds its leaves.
  struct Place {
    std::mt19937_64 engine;
    size_t next_value;
    size_t next_result;
  };

  Choices(uint64_t seed, const RandomGraphOptions& options);

  int64_t pick(int64_t low, int64_t high);
  bool one_in(int64_t count) { return pick(1, count) == 1; }
  bool coin() { return one_in(2); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[pick(0, std::ssize(choices) - 1)];
  }
  int64_t length();
  DType float_dtype();
  DType any_dtype();
  /// A literal, or in the vague step sometimes a feed.
  Size size(int64_t value);
  /// A name that no other rule of this graph has.
  std::string stream() const { return "stream" + std::to_string(known_values_); }

  // The rule's main operand: as it is, or turned into a float, a small integer or a boolean.
  Node any();
  Node real();
  Node integer();
  Node truth();
  /// From now on the operand has this rank: its first axes are joined, or it is broadcast.
  Choices& with_rank(int64_t wanted);
  const Extents& dims() const { return dims_; }
  int64_t rank() const { return std::ssize(dims_); }
  int64_t elements() const;
  /// One of the operand's, from -rank on. A scalar becomes a vector first.
  int64_t axis();
  int64_t length_of(int64_t axis) const { return dims_[axis < 0 ? axis + rank() : axis]; }
  Extents dims_with(int64_t axis, int64_t length) const;

  // Further operands: values that the graph has, views of them, or new leaves.
  Node other(const Extents& dims, DType dtype);
  /// With the dtype of `x`, and a shape that broadcasts to the main operand's.
  Node beside(const Node& x);
  /// In [low, end): fed, or computed from other values.
  Node indices(const Extents& dims, int64_t low, int64_t end);
  Node float_leaf();

  // For the rules that hold others.
  bool is_in_a_body() const { return depth_ > 0; }
  bool unrolls() const { return !is_vague_; }
  const Rule& some_rule();
  /// In [0, most]. The vague step is fed it, and in a body it may differ from step to step.
  Count count(int64_t most);
  Place place() const { return {engine_, next_value_, next_result_}; }
  /// Goes back to `start` and calls `build`, whose rules may use `inputs` and the step's number.
  void in_body(const Place& start, const std::vector<Value>& inputs,
               const std::optional<Count>& number, const std::function<void()>& build);
  /// `outer` as a step reads it, which is with jitter if the graph has any.
  Node read_in_a_body(const Node& outer) const;
  /// In a body: `x` after a few rules, or after none.
  Value after_rules(Value x);

  /// Adds the result of `build` on the value `operand`, unless it does not apply or is too large.
  bool try_to_add(const Build& build, size_t operand);
  static std::string leaf_name(size_t value) { return "leaf" + std::to_string(value); }
  /// A float of a random shape.
  void add_first_leaf();
  void add_variable(const Extents& dims, DType dtype);
  /// Appends the feeds of sizes, so that all others have the same place in both steps.
  RandomGraph finish() &&;

  RandomGraph graph;

 private:
  enum class Kind : uint8_t { placeholder, variable, constant };

  const RandomStep& step() const { return is_vague_ ? graph.vague : graph.exact; }
  Node leaf(Kind kind, const Extents& dims, DType dtype, double low, double high);
  static Shape vague_shape(const Extents& dims, uint64_t seed);
  Node as_real(const Node& x);
  Node value_of_the_graph(const Extents& dims, DType dtype);
  Node value_of_a_body(const Extents& dims, DType dtype);
  const Count& some_step_number() { return numbers_[pick(0, std::ssize(numbers_) - 1)]; }
  Node fed(int64_t value);
  Extents dims_within_limits(const Node& exact) const;

  std::mt19937_64 engine_;
  uint64_t jitter_;
  bool has_transforms_;
  bool is_large_;
  int64_t most_elements_;
  std::vector<std::pair<Node, Tensor>> fed_sizes_;

  // Of the rule that is running.
  bool is_vague_ = false;
  Node operand_;
  Extents dims_;
  size_t known_values_ = 0;  // Those from before it started.
  size_t known_leaves_ = 0;
  size_t next_value_ = 0;         // In a later run, the leaf that the first one made at this point.
  std::vector<Extents> results_;  // The lengths that the rules in its bodies gave in the first run.
  size_t next_result_ = 0;

  // Of the bodies that are being built.
  int depth_ = 0;
  std::vector<Value> locals_;
  std::vector<Count> numbers_;
};

struct Rule {
  const char* name;
  Choices::Build build;
  /// Not if a loop would refuse it, or rightly give other values than the unrolled graph.
  bool suits_a_body = true;
};

const std::vector<Rule>& all_rules();
/// Those that hold other rules. Only `RandomGraphOptions::transforms` brings them in.
const std::vector<Rule>& transform_rules();

}  // namespace weft
