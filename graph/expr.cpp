#include <weft/graph/format.h>
#include <weft/graph/term.h>

#include <algorithm>
#include <array>
#include <span>

namespace weft {

using detail::fail;
using detail::Term;

const detail::ScalarFnInfo& detail::info_of(ScalarFn fn) {
#define WEFT_INFO(name, arity, dtypes, result) \
  ScalarFnInfo{#name, arity, DTypes::dtypes, ScalarFnInfo::Result::result},
  static constexpr std::array kInfos{WEFT_DETAIL_SCALAR_FUNCTIONS(WEFT_INFO)};
#undef WEFT_INFO
  return kInfos.at(static_cast<size_t>(fn));
}

void detail::require_dtype(DType dtype, DTypes allowed) {
  if (allowed == DTypes::floats && !is_float(dtype)) {
    fail("needs a float dtype, not {}; use cast", dtype);
  }
  if (allowed == DTypes::numbers && dtype == DType::boolean) {
    fail("needs numbers, not booleans; use cast");
  }
  if (allowed == DTypes::booleans && dtype != DType::boolean) {
    fail("needs booleans, not {}; compare, or use cast", dtype);
  }
}

void detail::require_same_dtype(DType a, DType b) {
  if (a != b) fail("dtypes differ: {} and {}; use cast", a, b);
}

Expr::Expr(Term term) : term_(std::make_shared<Term>(std::move(term))) {}

Expr::Expr(const View& view)
    : Expr(Term{.kind = Term::Kind::load, .dtype = view.dtype, .view = view}) {}

Expr::Expr(Number value, DType dtype)
    : Expr(Term{.kind = Term::Kind::constant, .dtype = dtype, .value = value}) {
  value.require_fits(dtype);
}

std::shared_ptr<const Term> Expr::literal(Number value) {
  return std::make_shared<Term>(
      Term{.kind = Term::Kind::literal, .dtype = value.default_dtype(), .value = value});
}

DType Expr::dtype() const { return term_->dtype; }

Expr Expr::cast(DType dtype) const {
  if (term_->kind == Term::Kind::literal) return {term_->value, dtype};
  if (dtype == term_->dtype) return *this;
  return Expr(Term{.kind = Term::Kind::cast, .dtype = dtype, .operands = {*this}});
}

Expr Expr::apply(ScalarFn fn, std::vector<Expr> operands) {
  const detail::ScalarFnInfo& info = detail::info_of(fn);
  if (std::ssize(operands) != info.arity) {
    fail("{} takes {} operands, not {}", info.name, info.arity, operands.size());
  }
  std::span<Expr> values = operands;
  if (fn == ScalarFn::select) {
    detail::require_dtype(operands[0].dtype(), detail::DTypes::booleans);
    values = values.subspan(1);
  }
  const auto is_typed = [](const Expr& value) { return value.term().kind != Term::Kind::literal; };
  const auto typed = std::ranges::find_if(values, is_typed);
  const DType dtype = arithmetic_dtype((typed != values.end() ? *typed : values[0]).dtype());
  detail::require_dtype(dtype, info.dtypes);
  for (Expr& value : values) {
    if (is_typed(value)) detail::require_same_dtype(dtype, arithmetic_dtype(value.dtype()));
    value = value.cast(dtype);
  }
  const bool compares = info.result == detail::ScalarFnInfo::Result::boolean;
  return Expr(Term{Term::Kind::apply, compares ? DType::boolean : dtype, fn, std::move(operands)});
}

void detail::for_each_load(const Expr& expr, const std::function<void(const View&)>& visit) {
  fold_terms<int>(expr, [&](const Term& term, std::span<const int> /*operands*/) {
    if (term.kind == Term::Kind::load) visit(term.view);
    return 0;
  });
}

Expr detail::with_loads(const Expr& expr, const std::function<View(const View&)>& replace) {
  return fold_terms<Expr>(expr, [&](const Term& term, std::span<const Expr> operands) -> Expr {
    switch (term.kind) {
      case Term::Kind::load: return replace(term.view);
      case Term::Kind::cast: return operands[0].cast(term.dtype);
      case Term::Kind::apply: return Expr::apply(term.fn, {operands.begin(), operands.end()});
      case Term::Kind::literal:
      case Term::Kind::constant: break;
    }
    return {term.value, term.dtype};
  });
}

}  // namespace weft
