// Each row multiplies its factors together again, unevenly, so that all have a gradient.
// linalg_test.cpp checks the factors themselves. The graphs are in f64, so that they round only
// once.
#include "ops/op_table.h"

namespace weft {
namespace {

using reference::Array;
using reference::Index;

Node in_f64(const Node& x, const std::function<Node(const Node&)>& function) {
  return cast(function(cast(x, DType::f64)), x.dtype());
}

Node mirrored(const Node& a) { return swapaxes(a, -1, -2); }

// Of (batch, 2, 2) matrices, with 5 added to the diagonal.
Node shifted(const Node& a) { return a + 5 * eye(2, DType::f64); }
double shifted_at(const Array& a, int64_t item, int64_t row, int64_t col) {
  return a({item, row, col}) + (row == col ? 5 : 0);
}

double determinant(const Array& a, int64_t item) {
  return shifted_at(a, item, 0, 0) * shifted_at(a, item, 1, 1) - a({item, 0, 1}) * a({item, 1, 0});
}

double inverse_at(const Array& a, int64_t item, int64_t row, int64_t col) {
  const double cofactor = row == col ? shifted_at(a, item, 1 - row, 1 - col) : -a({item, row, col});
  return cofactor / determinant(a, item);
}

double solved_at(Array a, const Array& b, const Index& i, int64_t zeroed_row = -1) {
  if (zeroed_row >= 0) a.values[i[0] * 4 + zeroed_row * 2 + 1 - zeroed_row] = 0;
  const auto right = [&](int64_t row) { return b.rank() == 1 ? b({row}) : b({row, i[2]}); };
  return inverse_at(a, i[0], i[1], 0) * right(0) + inverse_at(a, i[0], i[1], 1) * right(1);
}

// Of the lower triangle, mirrored.
double cholesky_at(const Array& a, const Index& i) {
  const double first = std::sqrt(shifted_at(a, i[0], 0, 0));
  const double below = a({i[0], 1, 0}) / first;
  if (i[1] == 0) return i[2] == 0 ? first : 0;
  return i[2] == 0 ? below : std::sqrt(shifted_at(a, i[0], 1, 1) - below * below);
}

Node from_lower(const Node& a) { return tril(a) + mirrored(tril(a, -1)); }

Array swapped(const Array& a) {
  return reference::generate({a.dims[1], a.dims[0]}, [&](const Index& i) {
    return a({i[1], i[0]});
  });
}

// a a' a, which cubes the singular values.
Array cubed(const Array& a) { return reference::matmul(a, reference::matmul(swapped(a), a)); }

Node cubed_by_svd(const Node& a) {
  const auto [u, s, vh] = linalg::svd(a);
  return matmul(u * pow(s, 3), vh) / 8;
}

Node cubed_by_qr(const Node& a) {
  const auto [q, r] = linalg::qr(a);
  return matmul(q, matmul(r, matmul(mirrored(r), r))) / 8;
}

Node cubed_by_eigh(const Node& a) {
  const auto [values, vectors] = linalg::eigh(matmul(a, mirrored(a)));
  return matmul(matmul(vectors * values, mirrored(vectors)), a) / 8;
}

OpCase cubing(const std::string& name, const Shape& shape, Node (*cube)(const Node&)) {
  return {name,
          {{shape}},
          BUILD(in_f64(x[0], cube)),
          EXPECTED(reference::zip({cubed(x[0])}, [](const Values& v) { return v[0] / 8; }))};
}

}  // namespace

OpCases linalg_cases() {
  const Index batch{2, 2, 2};
  const Index wide{2, 2, 3};
  const auto solving = [](const Nodes& x, std::optional<bool> lower) {
    return in_f64(x[0], [&](const Node& a) {
      const Node b = cast(x[1], DType::f64);
      return lower ? linalg::solve_triangular(shifted(a), b, {*lower})
                   : linalg::solve(shifted(a), b);
    });
  };
  return {
      {"cholesky",
       {{batch}},
       BUILD(in_f64(x[0], [](const Node& a) { return linalg::cholesky(shifted(from_lower(a))); })),
       AT_INDEX(batch, cholesky_at(x[0], i))},
      {"solve",
       {{batch}, {{2, 3}}},
       BUILD(solving(x, {})),
       AT_INDEX(wide, solved_at(x[0], x[1], i))},
      {"solve_vector",
       {{batch}, {{2}}},
       BUILD(solving(x, {})),
       AT_INDEX(Index({2, 2}), solved_at(x[0], x[1], i))},
      {"solve_lower",
       {{batch}, {{2, 3}}},
       BUILD(solving(x, true)),
       AT_INDEX(wide, solved_at(x[0], x[1], i, 0))},
      {"solve_upper",
       {{batch}, {{2, 3}}},
       BUILD(solving(x, false)),
       AT_INDEX(wide, solved_at(x[0], x[1], i, 1))},
      {"inv",
       {{batch}},
       BUILD(in_f64(x[0], [](const Node& a) { return linalg::inv(flip(shifted(a), -2)); })),
       AT_INDEX(batch, inverse_at(x[0], i[0], i[1], 1 - i[2]))},
      {"slogdet",
       {{batch}},
       BUILD(in_f64(x[0], [](const Node& a) { return linalg::slogdet(shifted(a)).logabsdet; })),
       AT_INDEX(Index({2}), std::log(determinant(x[0], i[0])))},
      cubing("qr_tall", {4, 2}, cubed_by_qr),
      cubing("qr_wide", {2, 3}, cubed_by_qr),
      cubing("eigh", {3, 3}, cubed_by_eigh),
      cubing("svd_tall", {4, 2}, cubed_by_svd),
      cubing("svd_wide", {2, 3}, cubed_by_svd),
  };
}

}  // namespace weft
