// Weft's side of science_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

// Several results end to end, as one.
Node all_of(std::vector<Node> results) {
  for (Node& result : results) result = flatten(result);
  return concat(results);
}

Node qr_factors(const Node& a) {
  const auto [q, r] = linalg::qr(a);
  return all_of({q, r});
}

// The sign of each vector is free, so these take magnitudes.
Node eigh_factors(const Node& a) {
  const auto [values, vectors] = linalg::eigh(a);
  return all_of({values, abs(vectors)});
}

Node svd_factors(const Node& a) {
  const auto [u, s, vh] = linalg::svd(a);
  return all_of({abs(u), s, abs(vh)});
}

}  // namespace

#define FUNCTION(name) OP(name, name(c.x[0]))

OpTable science_ops() {
  return {
      // clang-format off
      FUNCTION(tan), FUNCTION(asin), FUNCTION(acos), FUNCTION(atan), FUNCTION(sinh), FUNCTION(cosh),
      FUNCTION(asinh), FUNCTION(acosh), FUNCTION(atanh), FUNCTION(log2), FUNCTION(round),
      FUNCTION(erfc), FUNCTION(erfinv), FUNCTION(lgamma), FUNCTION(digamma),
      // clang-format on
      OP(polygamma, polygamma(c.get("n"), c.x[0])),
      OP(atan2, atan2(c.x[0], c.x[1])),
      OP(hypot, hypot(c.x[0], c.x[1])),
      OP(logaddexp, logaddexp(c.x[0], c.x[1])),
      OP(sort, sort(c.x[0], c.get("axis"), {c.get<bool>("descending")})),
      OP(argsort, argsort(c.x[0], c.get("axis"), {c.get<bool>("descending")})),
      OP(topk, topk(c.x[0], c.get("k"), {c.get("axis"), c.get<bool>("descending")}).values),
      OP(searchsorted, searchsorted(c.x[0], c.x[1], {c.get<bool>("right")})),
      OP(select, select(c.x[0], c.get("axis"), c.get("index"))),
      OP(diagonal, diagonal(c.x[0], c.get("offset"))),
      OP(roll, roll(c.x[0], c.get("shift"), c.get("axis"))),
      OP(eye, eye(dim(c.x[0], 0), c.x[0].dtype())),
      OP(cholesky, linalg::cholesky(c.x[0])),
      OP(solve, linalg::solve(c.x[0], c.x[1])),
      OP(solve_triangular, linalg::solve_triangular(c.x[0], c.x[1], {c.get<bool>("lower")})),
      OP(inv, linalg::inv(c.x[0])),
      OP(slogdet, all_of({linalg::slogdet(c.x[0]).sign, linalg::slogdet(c.x[0]).logabsdet})),
      OP(qr, qr_factors(c.x[0])),
      OP(eigh, eigh_factors(c.x[0])),
      OP(svd, svd_factors(c.x[0])),
  };
}

}  // namespace oracle
