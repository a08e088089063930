#include <weft/nn/embedding.h>
#include <weft/nn/parameters.h>
#include <weft/ops/gather.h>

namespace weft::nn {

using namespace detail;

Embedding::Embedding(const std::string& name, int64_t entries, int64_t width,
                     const EmbeddingOptions& options, SourceLocation location)
    : weight(call("Embedding", location, [&] {
        return parameter(name, "weight", {entries, width},
                         options.weight_init ? options.weight_init : init::normal(), options);
      })) {}

Node Embedding::operator()(const Operand& indices) const {
  return call("Embedding", indices.location, [&] { return embedding(indices, weight); });
}

}  // namespace weft::nn
