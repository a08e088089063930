#pragma once

#include <weft/graph/number.h>
#include <weft/graph/scalar_fn.h>
#include <weft/graph/view.h>

#include <memory>
#include <vector>

namespace weft {

namespace detail {
struct Term;
}

/// A scalar expression, evaluated at every index of a kernel's domain. Views in it broadcast to
/// that domain, a C++ number takes the dtype of the other operand, and half types widen to f32.
class Expr {
 public:
  Expr(const View& view);
  Expr(Number value, DType dtype);
  template <class T>
  Expr(T value) requires std::is_arithmetic_v<T> : term_(literal(value)) {}

  static Expr apply(ScalarFn fn, std::vector<Expr> operands);
  Expr cast(DType dtype) const;
  DType dtype() const;
  /// Internal.
  const detail::Term& term() const { return *term_; }

 private:
  explicit Expr(detail::Term term);
  static std::shared_ptr<const detail::Term> literal(Number value);

  using Fn = ScalarFn;
  friend Expr operator-(const Expr& a) { return apply(Fn::negate, {a}); }
  friend Expr operator+(const Expr& a, const Expr& b) { return apply(Fn::add, {a, b}); }
  friend Expr operator-(const Expr& a, const Expr& b) { return apply(Fn::subtract, {a, b}); }
  friend Expr operator*(const Expr& a, const Expr& b) { return apply(Fn::multiply, {a, b}); }
  friend Expr operator/(const Expr& a, const Expr& b) { return apply(Fn::divide, {a, b}); }
  friend Expr operator==(const Expr& a, const Expr& b) { return apply(Fn::equal, {a, b}); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return apply(Fn::not_equal, {a, b}); }
  friend Expr operator<(const Expr& a, const Expr& b) { return apply(Fn::less, {a, b}); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return apply(Fn::less_equal, {a, b}); }
  friend Expr operator>(const Expr& a, const Expr& b) { return b < a; }
  friend Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
  friend Expr operator&&(const Expr& a, const Expr& b) { return apply(Fn::minimum, {a, b}); }
  friend Expr operator||(const Expr& a, const Expr& b) { return apply(Fn::maximum, {a, b}); }
  friend Expr minimum(const Expr& a, const Expr& b) { return apply(Fn::minimum, {a, b}); }
  friend Expr maximum(const Expr& a, const Expr& b) { return apply(Fn::maximum, {a, b}); }
  friend Expr abs(const Expr& a) { return apply(Fn::abs, {a}); }
  friend Expr sqrt(const Expr& a) { return apply(Fn::sqrt, {a}); }
  friend Expr exp(const Expr& a) { return apply(Fn::exp, {a}); }
  friend Expr log(const Expr& a) { return apply(Fn::log, {a}); }
  friend Expr tanh(const Expr& a) { return apply(Fn::tanh, {a}); }
  friend Expr where(const Expr& condition, const Expr& a, const Expr& b) {
    return apply(Fn::select, {condition, a, b});
  }

  std::shared_ptr<const detail::Term> term_;
};

}  // namespace weft
