// The inside of an Expr, for the code that turns expressions into kernels.
#pragma once

#include <weft/graph/expr.h>

#include <optional>

namespace weft::detail {

/// A set of dtypes that a function accepts.
enum class DTypes : uint8_t { floats, numbers, booleans, all };

/// Throws, suggesting `cast`, unless `dtype` is in the set.
void require_dtype(DType dtype, DTypes allowed);
/// Throws, suggesting `cast`, unless the two are equal.
void require_same_dtype(DType a, DType b);

/// What a collective gives for a part of this dtype: a root's values as they are, or else a sum.
constexpr DType sent_dtype(DType dtype, std::optional<int> root) {
  return root ? dtype : accumulator_dtype(dtype);
}

struct ScalarFnInfo {
  enum class Result : uint8_t { same, boolean };

  const char* name;
  int arity;
  DTypes dtypes;
  Result result;
};

const ScalarFnInfo& info_of(ScalarFn fn);

struct Term {
  /// A literal is a C++ number that has not met a dtype yet.
  enum class Kind : uint8_t { load, literal, constant, cast, apply };

  Kind kind;
  DType dtype;
  ScalarFn fn = {};
  std::vector<Expr> operands = {};
  View view = {};
  Number value = 0;
};

}  // namespace weft::detail
