#pragma once

#include <weft/graph/number.h>
#include <weft/graph/updates.h>

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace weft {

/// A learning rate from the number of steps taken before this one, an f64 scalar.
using Schedule = std::function<Node(const Node& step)>;

/// A number, a scalar node such as a placeholder, or a schedule.
struct LearningRate {
  LearningRate(double rate);
  LearningRate(const Node& rate) : at([rate](const Node& /*step*/) { return rate; }) {}
  template <std::invocable<const Node&> Function>
  LearningRate(Function schedule) : at(std::move(schedule)) {}

  Schedule at;
};

/// One number for all variables, or a function that gives each its own.
struct PerVariable {
  PerVariable(double value) : of([value](const Node& /*variable*/) { return value; }) {}
  template <std::invocable<const Node&> Function>
  PerVariable(Function function) : of(std::move(function)) {}

  std::function<double(const Node& variable)> of;
};

/// Turns gradients into updates. Its state is ordinary variables named
/// `<optimizer>.<state>.<variable>`, which repeated calls and copies of the optimizer share.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// One step down the gradient of `loss`, for its trainable variables or for those given.
  Updates minimize(const Operand& loss) const;
  Updates minimize(const Operand& loss, const std::vector<Node>& variables) const;

  Updates apply(const std::vector<Node>& variables, const std::vector<Node>& gradients,
                SourceLocation location = SourceLocation::here()) const;

 protected:
  /// One variable's part in a step. Half types are widened to f32 here, and so is their state.
  class Step {
   public:
    const Node& variable() const { return variable_; }
    const Node& weight() const { return weight_; }
    const Node& gradient() const { return gradient_; }
    /// The number of this step, from 1, and the learning rate: f64 scalars.
    const Node& number() const { return number_; }
    const Node& rate() const { return rate_; }
    /// Such a scalar in the dtype of `weight()`.
    Node narrow(const Node& scalar) const;

    /// Replaces the state `name`, shaped like the weight, with `next(state)`, and returns that.
    Node advance(const std::string& name, const std::function<Node(const Node&)>& next,
                 double initial = 0);

   private:
    friend class Optimizer;
    Step(const Optimizer& optimizer, const Node& variable, Node gradient, Updates& updates);
    Node slot(const std::string& name, const Shape& shape, DType dtype, double initial) const;

    const Optimizer& optimizer_;
    Updates& updates_;
    Node variable_;
    Node weight_;
    Node gradient_;
    Node number_;
    Node rate_;
  };

  Optimizer(std::string name, LearningRate rate) : name_(std::move(name)), rate_(std::move(rate)) {}

  virtual Node new_weight(Step& step) const = 0;

 private:
  using Slots = std::map<Node, std::map<std::string, Node>>;

  std::string name_;
  LearningRate rate_;
  std::shared_ptr<Slots> slots_ = std::make_shared<Slots>();
};

}  // namespace weft
