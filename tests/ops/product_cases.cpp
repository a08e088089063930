#include <weft/ops/einsum.h>

#include <map>

#include "ops/op_table.h"

namespace weft {
namespace {

// One loop over all labels. `terms` spell out every axis of each operand, and last of the output.
reference::Array summed_products(const std::vector<std::string>& terms,
                                 const reference::Arrays& x) {
  std::string labels = terms.back();
  std::map<char, int64_t> lengths;
  for (size_t operand = 0; operand < x.size(); ++operand) {
    for (size_t axis = 0; axis < terms[operand].size(); ++axis) {
      const char label = terms[operand][axis];
      if (labels.find(label) == std::string::npos) labels += label;
      if (lengths.emplace(label, 1).first->second == 1) lengths[label] = x[operand].dims[axis];
    }
  }
  reference::Index dims;
  reference::Index summed;
  for (const char label : labels) {
    if (dims.size() >= terms.back().size()) summed.push_back(std::ssize(dims));
    dims.push_back(lengths[label]);
  }
  const auto product = [&](const reference::Index& all) {
    double value = 1;
    for (size_t operand = 0; operand < x.size(); ++operand) {
      reference::Index own;
      for (const char label : terms[operand]) own.push_back(all[labels.find(label)]);
      value *= x[operand](own);
    }
    return value;
  };
  return reference::reduce(reference::generate(dims, product), summed, false, reference::sum);
}

OpCase einsum_case(const std::string& name, const char* equation,
                   const std::vector<std::string>& terms, const std::vector<OpInput>& inputs) {
  return {"einsum_" + name, inputs, BUILD(einsum(equation, x)),
          EXPECTED(summed_products(terms, x))};
}

OpInput small(const Shape& shape) { return {shape, -1, 1}; }

}  // namespace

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
      einsum_case("matmul", "ij, jk -> ki", {"ij", "jk", "ki"}, {{{3, 4}}, {{4, 2}}}),
      einsum_case("implicit_order", "baB", {"baB", "Bab"}, {cube}),
      einsum_case("sum", "ijk->j", {"ijk", "j"}, {cube}),
      einsum_case("trace", "ii", {"ii", ""}, {{{3, 3}}}),
      einsum_case("diagonal", "iji->ji", {"iji", "ji"}, {{{3, 2, 3}}}),
      einsum_case("diagonal_product", "iij,jkk", {"iij", "jkk", ""}, {{{2, 2, 3}}, {{3, 2, 2}}}),
      einsum_case("outer", "i,,j", {"i", "", "j", "ij"}, {{{2}}, {Shape{}}, {{3}}}),
      einsum_case("row_dots", "ij,ji->i", {"ij", "ji", "i"}, {{{2, 3}}, {{3, 2}}}),
      einsum_case("two_inner", "ijk,kjl", {"ijk", "kjl", "il"},
                  {small({2, 3, 2}), small({2, 3, 2})}),
      einsum_case("ellipsis", "...ij,j...k", {"abij", "jbk", "abik"},
                  {{{2, 1, 2, 3}}, {{3, 2, 2}}}),
      einsum_case("broadcast_label", "ij,jk->ik", {"ij", "jk", "ik"}, {{{2, 1}}, {{3, 2}}}),
      einsum_case("chain", "ij,kl,jk,l->i", {"ij", "kl", "jk", "l", "i"},
                  {small({2, 3}), small({2, 4}), small({3, 2}), small({4})}),
      einsum_case("shared_by_three", "bi,bij,bj->b", {"bi", "bij", "bj", "b"},
                  {small({2, 3}), small({2, 3, 4}), small({2, 4})}),
      einsum_case("empty_inner", "ij,jk", {"ij", "jk", "ik"}, {{{2, 0}}, {{0, 3}}}),
      einsum_case("integers", "ij,jk,k", {"ij", "jk", "k", "i"},
                  {integers({3, 4}, -9, 9, DType::i32), integers({4, 2}, -9, 9, DType::i32),
                   integers({2}, -9, 9, DType::i32)}),
  };
}

}  // namespace weft
