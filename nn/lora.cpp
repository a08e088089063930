#include <weft/graph/format.h>
#include <weft/nn/lora.h>
#include <weft/nn/parameters.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/matmul.h>
#include <weft/ops/transpose.h>

#include <cmath>

namespace weft::nn {

using namespace detail;

Lora::Lora(Linear layer, const LoraOptions& options, SourceLocation location)
    : base(std::move(layer)) {
  call("Lora", location, [&] {
    if (options.rank < 1) fail("the rank cannot be {}", options.rank);
    if (!std::isfinite(options.alpha)) fail("alpha cannot be {}", options.alpha);
    scale_ = options.alpha / static_cast<double>(options.rank);
    const std::string& weight_name = name_of(base.weight);
    const std::string name = weight_name.substr(0, weight_name.rfind(".weight"));
    const int64_t outputs = base.weight.shape()[0].value();
    const int64_t inputs = base.weight.shape()[1].value();
    const VariableOptions wide{arithmetic_dtype(base.weight.dtype())};
    a = variable(name + ".lora_A.weight", {options.rank, inputs}, or_default({}, inputs), wide);
    b = variable(name + ".lora_B.weight", {outputs, options.rank}, init::zeros(), wide);
  });
}

Node Lora::operator()(const Operand& x) const {
  return call("Lora", x.location, [&] {
    const Node y = base(x);
    const Node narrowed = matmul(cast(x, a.dtype()), transpose(a)) * scale_;
    return y + cast(matmul(narrowed, transpose(b)), y.dtype());
  });
}

Updates Lora::merge(SourceLocation location) const {
  return call("Lora", location, [&] {
    const Node merged = cast(base.weight, a.dtype()) + matmul(b * scale_, a);
    return Updates{{base.weight, cast(merged, base.weight.dtype())}, {b, zeros_like(b)}};
  });
}

}  // namespace weft::nn
