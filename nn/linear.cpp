#include <weft/nn/linear.h>
#include <weft/nn/parameters.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/matmul.h>
#include <weft/ops/transpose.h>

namespace weft::nn {

using namespace detail;

Linear::Linear(const std::string& name, int64_t in_features, int64_t out_features,
               const LinearOptions& options, SourceLocation location) {
  call("Linear", location, [&] {
    weight = parameter(name, "weight", {out_features, in_features},
                       or_default(options.weight_init, in_features), options);
    if (!options.bias) return;
    bias = parameter(name, "bias", {out_features}, or_default(options.bias_init, in_features),
                     options);
  });
}

Node Linear::operator()(const Operand& x) const {
  return call("Linear", x.location, [&] {
    const Node product = matmul(x, transpose(matched(weight, x)));
    return bias.has_value() ? product + matched(bias, x) : product;
  });
}

}  // namespace weft::nn
