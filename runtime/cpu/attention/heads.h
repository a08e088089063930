#pragma once

#include <weft/runtime/cpu/cpu_kernel.h>
#include <weft/runtime/cpu/product/flat_axes.h>
#include <weft/runtime/cpu/tile.h>

namespace weft::detail::cpu {

struct Span {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

/// A view as a matrix for each head, which is each index of its leading axes.
class Heads {
 public:
  explicit Heads(const View& view)
      : view_(view), leading_(view, 0, view.rank() - 2), bytes_(size_of(view.dtype)) {}

  DType dtype() const { return view_.dtype; }
  int64_t count() const { return leading_.count(); }
  int64_t rows() const { return view_.dims.end()[-2]; }
  int64_t width() const { return view_.dims.back(); }
  int64_t row_stride() const { return view_.strides.end()[-2]; }
  int64_t col_stride() const { return view_.strides.back(); }

  Tile from(const Frame& frame, int64_t head, int64_t row, int64_t col = 0) const {
    int64_t offset = 0;
    leading_.offsets(head, 1, &offset);
    offset += view_.offset + row * row_stride() + col * col_stride();
    return {frame.buffers[view_.buffer] + offset * bytes_, row_stride(), col_stride()};
  }

 private:
  View view_;
  FlatAxes leading_;
  int64_t bytes_;
};

/// The operands that all forms of attention have. The second result has the highest score of each
/// query, or 0 if it sees nothing, and the inverse of its total weight.
struct AttentionInputs {
  AttentionInputs(const library::Attention& call, const Kernel& kernel);

  /// Query i sees no key after i + lead.
  int64_t lead() const { return causal ? k.rows() - q.rows() : k.rows(); }
  /// In the thread pool's unit.
  int64_t work() const { return q.count() * q.rows() * k.rows() * (q.width() + v.width()) / 2; }

  /// `keys`, less those at either end that none of these queries sees.
  Span seen_among(const Frame& frame, int64_t head, Span queries, Span keys) const;

  Heads q;
  Heads k;
  Heads v;
  Heads mask;
  bool causal;
  float scale;
};

/// The first result of an Attention, with its axes in their logical order.
Heads output_of(const Kernel& forward);

inline Tile transposed(const Tile& tile) { return {tile.data, tile.col_stride, tile.row_stride}; }

inline Tile dense_tile(float* data, int64_t stride) {
  return {reinterpret_cast<std::byte*>(data), stride, 1};
}

/// Hands out the parts of a thread's scratch. Without memory, it only counts them.
class ScratchParts {
 public:
  explicit ScratchParts(std::byte* scratch = nullptr) : scratch_(scratch) {}

  float* take(int64_t floats) {
    std::byte* const part = scratch_ == nullptr ? nullptr : scratch_ + bytes_;
    bytes_ += round_up(floats * int64_t{sizeof(float)});
    return reinterpret_cast<float*>(part);
  }
  int64_t bytes() const { return bytes_; }

 private:
  std::byte* scratch_;
  int64_t bytes_ = 0;
};

}  // namespace weft::detail::cpu
