#include <weft/graph/format.h>
#include <weft/nn/multihead_attention.h>
#include <weft/nn/parameters.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/ops/slice.h>
#include <weft/ops/transpose.h>

namespace weft::nn {

using namespace detail;

namespace {

constexpr const char* kAttentionName = "MultiheadAttention";

LinearOptions with_zero_bias(LinearOptions options) {
  if (!options.bias_init) options.bias_init = init::zeros();
  return options;
}

}  // namespace

MultiheadAttention::MultiheadAttention(const std::string& name, int64_t width, int64_t heads,
                                       const LinearOptions& options, SourceLocation location)
    : out_proj(name + ".out_proj", width, width, with_zero_bias(options), location),
      width_(width),
      heads_(heads) {
  call(kAttentionName, location, [&] {
    if (heads < 1 || width % heads != 0) fail("{} heads do not divide the width {}", heads, width);
    in_proj_weight =
        parameter(name, "in_proj_weight", {3 * width, width},
                  options.weight_init ? options.weight_init : init::xavier_uniform(), options);
    if (!options.bias) return;
    in_proj_bias =
        parameter(name, "in_proj_bias", {3 * width}, with_zero_bias(options).bias_init, options);
  });
}

Node MultiheadAttention::operator()(const Operand& x, const AttentionOptions& options) const {
  return call(kAttentionName, x.location,
              [&] { return attend(split(project(x, 0, 3), 3, -1), options); });
}

Node MultiheadAttention::operator()(const Operand& query, const Node& key, const Node& value,
                                    const AttentionOptions& options) const {
  return call(kAttentionName, query.location, [&] {
    return attend({project(query, 0, 1), project(key, 1, 2), project(value, 2, 3)}, options);
  });
}

Node MultiheadAttention::project(const Node& x, int64_t first, int64_t end) const {
  const auto part = [&](const Node& all) {
    return matched(end - first == 3 ? all : slice(all, 0, first * width_, end * width_), x);
  };
  const Node product = matmul(x, transpose(part(in_proj_weight)));
  return in_proj_bias.has_value() ? product + part(in_proj_bias) : product;
}

Node MultiheadAttention::attend(const std::vector<Node>& projected,
                                const AttentionOptions& options) const {
  const auto by_head = [&](int which) {
    return swapaxes(unflatten(projected[which], -1, {heads_, width_ / heads_}), -3, -2);
  };
  const Node mixed = attention(by_head(0), by_head(1), by_head(2), options);
  return out_proj(flatten(swapaxes(mixed, -3, -2), -2, -1));
}

}  // namespace weft::nn
