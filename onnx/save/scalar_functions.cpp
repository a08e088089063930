#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/onnx/save/scalar_functions.h>

#include <numbers>

namespace weft::detail::onnx {
namespace {

class FunctionWriter {
 public:
  FunctionWriter(Emitter& emit, const Values& operands) : emit_(emit), x_(operands) {}

  Value write(ScalarFn function) {
    switch (function) {
      case ScalarFn::negate: return op("Neg", x_);
      case ScalarFn::abs: return op("Abs", x_);
      case ScalarFn::sign: return op("Sign", x_);
      case ScalarFn::floor: return op("Floor", x_);
      case ScalarFn::round: return op("Round", x_);
      case ScalarFn::sqrt: return op("Sqrt", x_);
      case ScalarFn::exp: return op("Exp", x_);
      case ScalarFn::log: return op("Log", x_);
      case ScalarFn::sin: return op("Sin", x_);
      case ScalarFn::cos: return op("Cos", x_);
      case ScalarFn::tan: return op("Tan", x_);
      case ScalarFn::asin: return op("Asin", x_);
      case ScalarFn::acos: return op("Acos", x_);
      case ScalarFn::atan: return op("Atan", x_);
      case ScalarFn::sinh: return op("Sinh", x_);
      case ScalarFn::cosh: return op("Cosh", x_);
      case ScalarFn::tanh: return op("Tanh", x_);
      case ScalarFn::asinh: return op("Asinh", x_);
      case ScalarFn::acosh: return op("Acosh", x_);
      case ScalarFn::atanh: return op("Atanh", x_);
      case ScalarFn::erf: return op("Erf", x_);
      case ScalarFn::add: return op("Add", x_);
      case ScalarFn::subtract: return op("Sub", x_);
      case ScalarFn::multiply: return op("Mul", x_);
      case ScalarFn::pow: return op("Pow", x_);
      case ScalarFn::minimum: return op("Min", x_);
      case ScalarFn::maximum: return op("Max", x_);
      case ScalarFn::equal: return emit_.test("Equal", x_);
      case ScalarFn::not_equal: return differ(x_[0], x_[1]);
      case ScalarFn::less: return emit_.test("Less", x_);
      case ScalarFn::less_equal: return emit_.test("LessOrEqual", x_);
      case ScalarFn::select: return emit_.where(x_[0], x_[1], x_[2]);
      case ScalarFn::divide:
        return op("Div", {is_float(dtype()) ? x_[0] : op("Sub", {x_[0], remainder()}), x_[1]});
      case ScalarFn::remainder: return remainder();
      case ScalarFn::chain: return product_unless(is_zero(x_[0]));
      case ScalarFn::absorb: return product_unless(op("Or", {is_zero(x_[0]), is_zero(x_[1])}));
      case ScalarFn::log2: return op("Mul", {op("Log", x_), number(std::numbers::log2e)});
      case ScalarFn::expm1: return exp_less_one(x_[0]);
      case ScalarFn::log1p: return log_of_one_more(x_[0]);
      case ScalarFn::ldexp: return scaled_by_power_of_two();
      case ScalarFn::erfc:
      case ScalarFn::lgamma:
      case ScalarFn::atan2:
      case ScalarFn::hypot: break;
    }
    fail("ONNX has no function {}", info_of(function).name);
  }

 private:
  DType dtype() const { return x_.back().dtype; }
  Value op(const char* type, const Values& inputs) { return emit_.op(type, inputs); }
  Value number(Number value) { return emit_.number(value, dtype()); }
  Value is_zero(const Value& x) { return emit_.test("Equal", {x, number(0)}); }
  Value is_within(const Value& x, double bound) {
    return emit_.test("Less", {op("Abs", {x}), number(bound)});
  }

  Value differ(const Value& a, const Value& b) {
    if (a.name == b.name && is_float(a.dtype)) return emit_.test("IsNaN", {a});
    return op("Not", {emit_.test("Equal", {a, b})});
  }

  // For floats, ONNX's has the sign of the dividend.
  Value remainder() {
    if (!is_float(dtype())) return op("Mod", x_);
    const Value rest = emit_.op("Mod", x_, {{"fmod", int64_t{1}}});
    const Value signs = op("Mul", {op("Sign", {rest}), op("Sign", {x_[1]})});
    return emit_.where(emit_.test("Less", {signs, number(0)}), op("Add", {rest, x_[1]}), rest);
  }

  // Only a NaN is replaced, so that the product keeps its derivatives when it is loaded again.
  Value product_unless(const Value& has_zero) {
    const Value product = op("Mul", x_);
    return emit_.where(op("And", {has_zero, emit_.test("IsNaN", {product})}), number(0), product);
  }

  // Near 0 it is 2t / (1 - t), where t = tanh(x / 2).
  Value exp_less_one(const Value& x) {
    const Value t = op("Tanh", {op("Mul", {x, number(0.5)})});
    const Value near = op("Div", {op("Add", {t, t}), op("Sub", {number(1), t})});
    return emit_.where(is_within(x, 0.5), near, op("Sub", {op("Exp", {x}), number(1)}));
  }

  // Near 0 it is the series 2 (s + s^3 / 3 + ...), where s = x / (2 + x).
  Value log_of_one_more(const Value& x) {
    const Value s = op("Div", {x, op("Add", {x, number(2)})});
    Value series = number(2.0 / 9);
    for (int power = 7; power > 0; power -= 2)
      series = op("Add", {op("Mul", {series, op("Mul", {s, s})}), number(2.0 / power)});
    return emit_.where(is_within(x, 0x1p-4), op("Mul", {s, series}),
                       op("Log", {op("Add", {x, number(1)})}));
  }

  // In three parts, each of which fits.
  Value scaled_by_power_of_two() {
    const double most = dtype() == DType::f64 ? 2200 : 300;
    const Value exponent = op("Min", {op("Max", {x_[1], number(-most)}), number(most)});
    const Value third = op("Round", {op("Div", {exponent, number(3)})});
    const Value factor = op("Pow", {number(2), third});
    const Value rest = op("Pow", {number(2), op("Sub", {exponent, op("Add", {third, third})})});
    return op("Mul", {op("Mul", {op("Mul", {x_[0], factor}), factor}), rest});
  }

  Emitter& emit_;
  const Values& x_;
};

}  // namespace

Value write_function(Emitter& emit, ScalarFn function, Values operands) {
  const DType dtype = operands.back().dtype;
  if (function == ScalarFn::select || (dtype != DType::boolean && dtype != DType::u8))
    return FunctionWriter(emit, operands).write(function);
  if (dtype == DType::boolean && function == ScalarFn::minimum) return emit.op("And", operands);
  if (dtype == DType::boolean && function == ScalarFn::maximum) return emit.op("Or", operands);
  for (Value& operand : operands) operand = emit.cast(operand, DType::i32);
  const Value result = FunctionWriter(emit, operands).write(function);
  return result.dtype == DType::boolean ? result : emit.cast(result, dtype);
}

}  // namespace weft::detail::onnx
