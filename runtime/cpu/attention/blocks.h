// The products between a block of queries and a block of keys. Whatever has a column for each query
// lies in panels, so keys and values are left factors, and are read where they lie.
#pragma once

#include <weft/runtime/cpu/attention/heads.h>
#include <weft/runtime/cpu/vector_loops.h>

namespace weft::detail::cpu {

/// The offsets of so many evenly spaced elements.
std::vector<int64_t> multiples_of(int64_t stride, int64_t count);

/// Keys or values as a left factor.
class KeyRows {
 public:
  KeyRows(const Heads& heads, int64_t most_keys)
      : heads_(heads),
        of_keys_(multiples_of(heads.row_stride(), most_keys)),
        of_width_(multiples_of(heads.col_stride(), heads.width())) {}

  LeftFactor rows(const Frame& frame, int64_t head, Span keys) const {
    return {heads_.from(frame, head, keys.first).data, of_keys_.data(), of_width_.data(),
            keys.count, heads_.width()};
  }
  LeftFactor columns(const Frame& frame, int64_t head, Span keys) const {
    return {heads_.from(frame, head, keys.first).data, of_width_.data(), of_keys_.data(),
            heads_.width(), keys.count};
  }

 private:
  Heads heads_;
  std::vector<int64_t> of_keys_;
  std::vector<int64_t> of_width_;
};

class AttentionBlocks : public AttentionInputs {
 public:
  AttentionBlocks(const library::Attention& call, const Kernel& kernel);

  int64_t query_blocks() const { return ceil_div(q.rows(), block_queries); }
  int64_t key_blocks() const { return ceil_div(k.rows(), block_keys); }
  Span queries_of(int64_t block) const { return piece(block, block_queries, q.rows()); }
  Span keys_of(int64_t block) const { return piece(block, block_keys, k.rows()); }

  /// Calls `visit(number, queries)` for each panel of a block.
  template <class Visit>
  void for_each_panel(Span queries, const Visit& visit) const {
    for (int64_t panel = 0; panel * panel_cols < queries.count; ++panel) {
      const Span within = piece(panel, panel_cols, queries.count);
      visit(panel, Span{queries.first + within.first, within.count});
    }
  }

  /// Copies rows of queries into a panel, as its columns, or back.
  void to_panel(const Tile& rows, int64_t count, int64_t width, float* panel) const;
  void from_panel(float* panel, int64_t count, int64_t width, const Tile& rows) const;

  /// Stores or adds the product of `left` and one panel of so many queries.
  void multiply(float* result, bool adds, const LeftFactor& left, const float* panel,
                int64_t queries) const;

  /// Multiplies some keys with a panel of queries into `scores`, and copies their mask.
  ScorePanel products(const Frame& frame, int64_t head, Span keys, Span queries,
                      const float* query_panel, float* scores, float* room_for_mask) const;

  const Gemm gemm;
  const AttentionLoops loops;
  const TileLoop copy_floats;
  const int64_t panel_cols;
  const int64_t block_queries;
  const int64_t block_keys;
  const KeyRows key_rows;
  const KeyRows value_rows;

 private:
  static Span piece(int64_t number, int64_t size, int64_t length) {
    return {number * size, std::min(size, length - number * size)};
  }

  TileLoop copy_mask_;
};

}  // namespace weft::detail::cpu
