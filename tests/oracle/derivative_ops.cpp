// Weft's side of derivative_cases.py.
#include <weft/autodiff/derivatives.h>

#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

Node function_of(const std::string& name, const Node& a, const Node& b) {
  if (name == "layer") return tanh(matmul(a, b));
  if (name == "softmax") return softmax(matmul(a, b)) * a;
  if (name == "statistics") return reduce_logsumexp(a, 0) * reduce_prod(b, 1) + reduce_var(b, 0);
  if (name == "scalar") return reduce_mean(gelu(matmul(a, b)) / (1 + square(a)));
  const Node sums = cumsum(flip(concat({a, transpose(b)}), 0), 0);
  return sin(slice(sums, 0, 0, dim(sums, 0), 2));
}

Node derivative(const Call& c) {
  const auto name = c.get<std::string>("op");
  std::vector<Node> xs{c.x[0], c.x[1]};
  const std::vector<Node> tangents(c.x.begin() + 2, c.x.end());
  // Whole matrices need shapes with a bound.
  if (tangents.empty()) {
    xs = {reshape(xs[0], {c.get("m"), c.get("n")}), reshape(xs[1], {c.get("n"), c.get("n")})};
  }
  const Node y = function_of(c.get<std::string>("function"), xs[0], xs[1]);
  const auto block = c.get<Extents>("block");
  if (name == "jvp") return jvp(y, xs, tangents);
  if (name == "jacobian") return jacobian(y, xs, {JacobianMode{c.get<uint8_t>("mode")}})[block[0]];
  const Node scalar = reduce_sum(sin(y));
  if (name == "hvp") return hvp(scalar, xs, tangents)[block[0]];
  return hessian(scalar, xs)[block[0]][block[1]];
}

}  // namespace

OpTable derivative_ops() {
  return {
      {"jvp", derivative}, {"jacobian", derivative}, {"hessian", derivative}, {"hvp", derivative}};
}

}  // namespace oracle
