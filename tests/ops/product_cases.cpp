#include "ops/op_table.h"

namespace weft {

OpCases product_cases() {
  using reference::Index;
  using reference::matmul;
  const OpInput cube{{2, 3, 4}};
  return {
      {"matmul",
       {{{3, 4}}, {{4, 2}}},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED(matmul(x[0], x[1]))},
      {"matmul_rows",
       {cube, {{4, 2}}},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED(matmul(x[0], x[1]))},
      {"matmul_broadcast",
       {{{2, 1, 2, 3}}, {{3, 3, 2}}},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED(matmul(x[0], x[1]))},
      {"matmul_vector_matrix",
       {{{3}}, cube},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED({{2, 4}, matmul({{1, 3}, x[0].values}, x[1]).values})},
      {"matmul_matrix_vector",
       {cube, {{4}}},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED({{2, 3}, matmul(x[0], {{4, 1}, x[1].values}).values})},
      {"matmul_dot",
       {{{4}}, {{4}}},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED({{}, matmul({{1, 4}, x[0].values}, {{4, 1}, x[1].values}).values})},
      {"matmul_empty_inner",
       {{{2, 0}}, {{0, 3}}},
       BUILD(weft::matmul(x[0], x[1])),
       AT_INDEX((Index{2, 3}), 0)},
      {"matmul_integers",
       {integers({3, 4}, -9, 9, DType::i32), integers({4, 2}, -9, 9, DType::i32)},
       BUILD(weft::matmul(x[0], x[1])),
       EXPECTED(matmul(x[0], x[1]))},
  };
}

}  // namespace weft
