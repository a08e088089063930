// Weft's side of loss_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

LossReduction reduction_of(const Call& c) {
  const auto name = c.get<std::string>("reduction");
  if (name == "none") return LossReduction::none;
  return name == "sum" ? LossReduction::sum : LossReduction::mean;
}

Node if_given(const Call& c, size_t input) { return input < c.x.size() ? c.x[input] : Node(); }

}  // namespace

OpTable loss_ops() {
  return {
      OP(mse_loss, mse_loss(c.x[0], c.x[1], {reduction_of(c)})),
      OP(l1_loss, l1_loss(c.x[0], c.x[1], {reduction_of(c)})),
      OP(huber_loss, huber_loss(c.x[0], c.x[1], {c.get<double>("delta"), reduction_of(c)})),
      OP(binary_cross_entropy,
         binary_cross_entropy(c.x[0], c.x[1], {if_given(c, 2), reduction_of(c)})),
      OP(binary_cross_entropy_with_logits,
         binary_cross_entropy_with_logits(c.x[0], c.x[1],
                                          {if_given(c, 2), if_given(c, 3), reduction_of(c)})),
  };
}

}  // namespace oracle
