#include <weft/graph/library_calls.h>

namespace weft::detail::library {

View Attention::output_in(const View& result) {
  return result.move_axis(stored_axis_of_queries(result.rank()), result.rank() - 2);
}

View AttentionGradients::part_of(const View& flat, int64_t first, const Extents& dims) {
  const View part = flat.slice(0, first, element_count(dims));
  const int rank = static_cast<int>(dims.size());
  if (rank < 4) return *part.reshape(dims);
  Extents stored = dims;
  std::swap(stored[rank - 3], stored[rank - 2]);
  return part.reshape(stored)->move_axis(rank - 3, rank - 2);
}

std::array<View, 3> AttentionGradients::parts_of(const View& flat,
                                                 const std::array<Extents, 3>& dims) {
  std::array<View, 3> parts;
  int64_t first = 0;
  for (size_t part = 0; part < parts.size(); first += element_count(dims[part++]))
    parts[part] = part_of(flat, first, dims[part]);
  return parts;
}

const char* name_of(const Call& call) {
  const auto* convolution = std::get_if<Convolution>(&call);
  if (convolution == nullptr)
    return std::holds_alternative<Attention>(call) ? "attention" : "attention gradients";
  if (convolution->gives == Convolution::Gives::y) return "convolution";
  return convolution->gives == Convolution::Gives::x ? "transposed convolution"
                                                     : "convolution's weight gradient";
}

}  // namespace weft::detail::library
