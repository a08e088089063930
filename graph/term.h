// The inside of an Expr, for the code that turns expressions into kernels.
#pragma once

#include <weft/graph/expr.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>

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

/// Calls `visit(term, results)` once for each distinct term of `expr`, with what it gave for that
/// term's operands, and returns what it gives for the whole. It does not recurse.
template <class Result, class Visit>
Result fold_terms(const Expr& expr, const Visit& visit) {
  // Most expressions have a few terms, and planning walks one for each kernel.
  std::array<std::byte, 2048> local;
  std::pmr::monotonic_buffer_resource memory(local.data(), local.size());
  std::pmr::unordered_map<const Term*, Result> done(&memory);
  const auto is_pending = [&](const Expr& operand) { return !done.contains(&operand.term()); };
  std::pmr::vector<const Term*> stack({&expr.term()}, &memory);
  std::pmr::vector<Result> operands(&memory);
  while (!stack.empty()) {
    const Term& term = *stack.back();
    const auto pending = std::ranges::find_if(term.operands, is_pending);
    if (pending != term.operands.end()) {
      stack.push_back(&pending->term());
      continue;
    }
    stack.pop_back();
    operands.clear();
    for (const Expr& operand : term.operands) operands.push_back(done.at(&operand.term()));
    done.emplace(&term, visit(term, std::span<const Result>(operands)));
  }
  return done.at(&expr.term());
}

void for_each_load(const Expr& expr, const std::function<void(const View&)>& visit);

/// `expr` with another view, of the same dtype, for each that it loads.
Expr with_loads(const Expr& expr, const std::function<View(const View&)>& replace);

}  // namespace weft::detail
