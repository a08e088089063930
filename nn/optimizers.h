// The optimizers. Each computes what PyTorch's of the same name does.
#pragma once

#include <weft/nn/optimizer.h>

namespace weft {

struct SgdOptions {
  LearningRate learning_rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  PerVariable weight_decay = 0;
  std::string name = "sgd";
};

class Sgd final : public Optimizer {
 public:
  explicit Sgd(SgdOptions options = {});

 private:
  Node new_weight(Step& step) const override;
  SgdOptions options_;
};

struct AdaGradOptions {
  LearningRate learning_rate = 1e-2;
  double eps = 1e-10;
  double initial_accumulator = 0;
  PerVariable weight_decay = 0;
  std::string name = "adagrad";
};

class AdaGrad final : public Optimizer {
 public:
  explicit AdaGrad(AdaGradOptions options = {});

 private:
  Node new_weight(Step& step) const override;
  AdaGradOptions options_;
};

struct RmsPropOptions {
  LearningRate learning_rate = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  PerVariable weight_decay = 0;
  double momentum = 0;
  bool centered = false;
  std::string name = "rmsprop";
};

class RmsProp final : public Optimizer {
 public:
  explicit RmsProp(RmsPropOptions options = {});

 private:
  Node new_weight(Step& step) const override;
  RmsPropOptions options_;
};

struct AdamOptions {
  LearningRate learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  PerVariable weight_decay = 0;  ///< Added to the gradient.
  bool amsgrad = false;
  std::string name = "adam";
};

namespace detail {

class AdamFamily : public Optimizer {
 protected:
  explicit AdamFamily(AdamOptions options);

  /// `scale` times the first moment over the root of the second, both without their bias.
  Node direction(Step& step, const Node& gradient, const Node& scale) const;
  double decay_of(const Step& step) const;

 private:
  AdamOptions options_;
};

}  // namespace detail

class Adam final : public detail::AdamFamily {
 public:
  explicit Adam(AdamOptions options = {}) : AdamFamily(std::move(options)) {}

 private:
  Node new_weight(Step& step) const override;
};

struct AdamWOptions {
  LearningRate learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  PerVariable weight_decay = 1e-2;  ///< Shrinks the weight itself, in proportion to the rate.
  bool amsgrad = false;
  std::string name = "adamw";
};

class AdamW final : public detail::AdamFamily {
 public:
  explicit AdamW(const AdamWOptions& options = {});

 private:
  Node new_weight(Step& step) const override;
};

struct LambOptions {
  LearningRate learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-6;
  PerVariable weight_decay = 0;
  std::string name = "lamb";
};

/// AdamW's step, scaled to the norm of each weight unless either norm is 0. PyTorch has none.
class Lamb final : public detail::AdamFamily {
 public:
  explicit Lamb(const LambOptions& options = {});

 private:
  Node new_weight(Step& step) const override;
};

}  // namespace weft
