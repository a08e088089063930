// Attention and its gradients, where the back end does not take them whole: from the usual kernels,
// one block of queries or keys at a time. Only one block's scores exist at once, and blocks that a
// causal mask hides are left out.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/graph/library_calls.h>

namespace weft::detail {

class AttentionKernels {
 public:
  /// The context's first inputs are q, k, v and the mask, and `batch` is what their leading axes
  /// broadcast to. `given` is the dtype that the user gave them in.
  AttentionKernels(ComputeContext& context, const Extents& batch, const library::Attention& call,
                   DType given);

  View output() const;
  /// Those at q, k and v, each with all of the batch's axes, as library::AttentionGradients has
  /// them.
  View gradients(const View& output, const View& gradient) const;

  /// Only a mask of -inf hides a key, and not the lowest float with a score that tips it over.
  static double lowest_score(DType dtype) {
    return dtype == DType::f64 ? std::numeric_limits<double>::lowest()
                               : std::numeric_limits<float>::lowest();
  }

 private:
  struct Span {
    int64_t first;
    int64_t count;
  };

  /// Scores have a row for each key and a column for each query, so sums over keys run down whole
  /// vectors. Their softmax is `weights_of(scores, max) * inverse_total`.
  struct Softmax {
    View max;
    View inverse_total;
  };

  // The results of the library calls in this dtype, if the back end takes them.
  std::optional<std::vector<View>> offer_forward(DType dtype) const;
  std::optional<std::vector<View>> offer_backward(DType dtype, const View& output,
                                                  const View& gradient) const;
  std::vector<View> operands_in(DType dtype) const;
  int64_t gradient_count() const { return q_.size() + k_.size() + v_.size(); }

  static std::vector<Span> blocks_of(int64_t length);
  View rows(const View& x, Span span) const { return x.slice(row_axis_, span.first, span.count); }
  View flipped(const View& x) const { return x.move_axis(row_axis_, row_axis_ + 1); }
  View columns(const View& x, Span span) const {
    return x.slice(row_axis_ + 1, span.first, span.count);
  }
  Span keys_seen_by(Span queries) const;
  /// -inf where the query does not see the key.
  View scores_of(Span keys, Span queries) const;
  View weights_of(const View& scores, const View& max) const;
  Softmax softmax_of(Span queries) const;
  Softmax softmax_of_all() const;

  ComputeContext& context_;
  int row_axis_;
  View q_;
  View k_;
  View v_;
  library::Attention call_;
  DType given_;
  int64_t queries_;
  int64_t keys_;
  View mask_;
};

}  // namespace weft::detail
