#include <weft/runtime/cpu/attention/attention.h>
#include <weft/runtime/cpu/attention/blocks.h>

#include <cmath>

namespace weft::detail::cpu {
namespace {

// A task is one block of queries of one head.
class ForwardAttention final : public CpuKernel {
 public:
  ForwardAttention(const library::Attention& call, const Kernel& kernel)
      : in_(call, kernel),
        output_(output_of(kernel)),
        softmax_(kernel.outputs[1]),
        multiply_(vector_loops().function(ScalarFn::multiply, DType::f32)) {}

  int64_t scratch_bytes() const override { return Scratch(in_, nullptr).parts.bytes(); }
  int64_t tasks() const override { return in_.q.count() * in_.query_blocks(); }

  void run(const Frame& frame) const override {
    const int64_t blocks = in_.query_blocks();
    frame.parallel_for(tasks(), in_.work(), [&](int64_t task, int64_t end, std::byte* scratch) {
      for (; task < end; ++task)
        attend(frame, Scratch(in_, scratch), task / blocks, in_.queries_of(task % blocks));
    });
  }

 private:
  struct Scratch {
    Scratch(const AttentionBlocks& in, std::byte* memory)
        : parts(memory),
          queries(parts.take(in.block_queries * in.q.width())),
          mixed(parts.take(in.block_queries * in.v.width())),
          max(parts.take(in.block_queries)),
          total(parts.take(in.block_queries)),
          scores(parts.take(in.block_keys * in.panel_cols)),
          mask(parts.take(in.block_keys * in.panel_cols)) {}

    ScratchParts parts;
    float* queries;
    float* mixed;
    float* max;
    float* total;
    float* scores;
    float* mask;
  };

  void attend(const Frame& frame, const Scratch& own, int64_t head, Span block) const {
    const int64_t cols = in_.panel_cols;
    const int64_t q_panel = in_.q.width() * cols;
    const int64_t mixed_panel = in_.v.width() * cols;
    in_.for_each_panel(block, [&](int64_t panel, Span queries) {
      in_.to_panel(in_.q.from(frame, head, queries.first), queries.count, in_.q.width(),
                   own.queries + panel * q_panel);
    });
    std::fill_n(own.mixed, in_.block_queries * in_.v.width(), 0);
    std::fill_n(own.max, in_.block_queries, -INFINITY);
    std::fill_n(own.total, in_.block_queries, 0);
    for (int64_t key_block = 0; key_block < in_.key_blocks(); ++key_block) {
      in_.for_each_panel(block, [&](int64_t panel, Span queries) {
        const Span keys = in_.seen_among(frame, head, queries, in_.keys_of(key_block));
        if (keys.count == 0) return;
        float* const mixed = own.mixed + panel * mixed_panel;
        const ScorePanel products = in_.products(
            frame, head, keys, queries, own.queries + panel * q_panel, own.scores, own.mask);
        in_.loops.weigh(products, own.max + panel * cols, own.total + panel * cols, mixed,
                        key_block == 0 ? 0 : in_.v.width());
        in_.multiply(mixed, true, in_.value_rows.columns(frame, head, keys), own.scores,
                     queries.count);
      });
    }
    finish(frame, own, head, block);
  }

  void finish(const Frame& frame, const Scratch& own, int64_t head, Span block) const {
    const Tile softmax = softmax_.from(frame, head, 0, block.first);
    for (int64_t query = 0; query < block.count; ++query) {
      own.total[query] = own.total[query] == 0 ? 0 : 1 / own.total[query];
      softmax.row<float>(0)[query] = own.max[query] == -INFINITY ? 0 : own.max[query];
      softmax.row<float>(1)[query] = own.total[query];
    }
    const int64_t cols = in_.panel_cols;
    const int64_t width = in_.v.width();
    in_.for_each_panel(block, [&](int64_t panel, Span queries) {
      float* const mixed = own.mixed + panel * width * cols;
      const Tile sums = dense_tile(mixed, cols);
      multiply_(sums, sums, dense_tile(own.total + panel * cols, 0), sums, width, cols);
      in_.from_panel(mixed, queries.count, width, output_.from(frame, head, queries.first));
    });
  }

  AttentionBlocks in_;
  Heads output_;
  Heads softmax_;
  TileLoop multiply_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare_forward(const library::Attention& call, const Kernel& kernel) {
  return std::make_unique<ForwardAttention>(call, kernel);
}

}  // namespace weft::detail::cpu
