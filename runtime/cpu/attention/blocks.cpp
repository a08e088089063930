#include <weft/runtime/cpu/attention/blocks.h>
#include <weft/runtime/cpu/grid.h>

namespace weft::detail::cpu {
namespace {

constexpr int64_t kLeastBlockQueries = 32;
constexpr int64_t kMostBlockKeys = 128;

}  // namespace

std::vector<int64_t> multiples_of(int64_t stride, int64_t count) {
  std::vector<int64_t> offsets(count);
  for (int64_t index = 0; index < count; ++index) offsets[index] = index * stride;
  return offsets;
}

AttentionBlocks::AttentionBlocks(const library::Attention& call, const Kernel& kernel)
    : AttentionInputs(call, kernel),
      gemm(vector_loops().gemm(DType::f32, DType::f32)),
      loops(vector_loops().attention()),
      copy_floats(vector_loops().copy(sizeof(float))),
      panel_cols(gemm.register_cols),
      block_queries(std::max(panel_cols, kLeastBlockQueries)),
      block_keys(even_piece(k.rows(), kMostBlockKeys)),
      key_rows(k, block_keys),
      value_rows(v, block_keys),
      copy_mask_(vector_loops().copy(size_of(mask.dtype()))) {}

void AttentionBlocks::to_panel(const Tile& rows, int64_t count, int64_t width, float* panel) const {
  if (count < panel_cols) std::fill_n(panel, width * panel_cols, 0);
  const Tile columns = transposed(rows);
  copy_floats(dense_tile(panel, panel_cols), columns, columns, columns, width, count);
}

void AttentionBlocks::from_panel(float* panel, int64_t count, int64_t width,
                                 const Tile& rows) const {
  const Tile columns = transposed(dense_tile(panel, panel_cols));
  copy_floats(rows, columns, columns, columns, count, width);
}

void AttentionBlocks::multiply(float* result, bool adds, const LeftFactor& left, const float* panel,
                               int64_t queries) const {
  Lookahead nothing;
  gemm.multiply(dense_tile(result, panel_cols), adds, left,
                {reinterpret_cast<const std::byte*>(panel), left.depth}, queries, nothing);
}

ScorePanel AttentionBlocks::products(const Frame& frame, int64_t head, Span keys, Span queries,
                                     const float* query_panel, float* scores,
                                     float* room_for_mask) const {
  multiply(scores, false, key_rows.rows(frame, head, keys), query_panel, queries.count);
  ScorePanel panel{scores, keys.count, queries.count, panel_cols,
                   scale,  nullptr,    nullptr,       queries.first + lead() - keys.first};
  const bool is_boolean = mask.dtype() == DType::boolean;
  // One false for all would have hidden the whole block.
  if (is_boolean && mask.row_stride() == 0 && mask.col_stride() == 0) return panel;
  const Tile entries = transposed(mask.from(frame, head, queries.first, keys.first));
  copy_mask_(dense_tile(room_for_mask, panel_cols), entries, entries, entries, keys.count,
             queries.count);
  if (is_boolean) {
    panel.sees = reinterpret_cast<const uint8_t*>(room_for_mask);
  } else {
    panel.bias = room_for_mask;
  }
  return panel;
}

}  // namespace weft::detail::cpu
