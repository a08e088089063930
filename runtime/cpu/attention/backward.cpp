// The weights are made again, block by block. A task is a whole head if there are enough of them.
// Otherwise it is the gradient at one block of queries, or at one block of keys and values. Either
// way each sum has the same order.
#include <weft/runtime/cpu/attention/attention.h>
#include <weft/runtime/cpu/attention/blocks.h>

namespace weft::detail::cpu {
namespace {

// A whole head keeps the sums for all its keys in each thread's scratch.
constexpr int64_t kMostKeysOfAWholeHead = 1024;

View gradient_in(const Kernel& kernel, size_t which) {
  const std::vector<View>& operands = kernel.operands;
  return library::AttentionGradients::parts_of(
      kernel.outputs[0], {operands[0].dims, operands[1].dims, operands[2].dims})[which];
}

class BackwardAttention final : public CpuKernel {
 public:
  BackwardAttention(const library::Attention& call, const Kernel& kernel, int threads)
      : in_(call, kernel),
        output_(kernel.operands[4]),
        softmax_(kernel.operands[5]),
        gradient_(kernel.operands[6]),
        at_q_(gradient_in(kernel, 0)),
        at_k_(gradient_in(kernel, 1)),
        at_v_(gradient_in(kernel, 2)),
        splits_heads_(3 * in_.q.count() <= 2 * threads || in_.k.rows() > kMostKeysOfAWholeHead),
        k_stride_(round_up(in_.k.width(), in_.panel_cols)),
        v_stride_(round_up(in_.v.width(), in_.panel_cols)),
        product_sum_(vector_loops().product_sum(ScalarFn::multiply, DType::f32)),
        q_offsets_(multiples_of(in_.q.row_stride(), in_.block_queries)),
        gradient_offsets_(multiples_of(gradient_.row_stride(), in_.block_queries)),
        score_rows_(multiples_of(in_.panel_cols, in_.block_keys)) {
    for (int64_t query = 0; query < in_.block_queries; ++query)
      score_cols_.push_back(query / in_.panel_cols * score_panel() + query % in_.panel_cols);
  }

  int64_t scratch_bytes() const override { return Scratch(*this, nullptr).parts.bytes(); }
  int64_t tasks() const override { return in_.q.count() * tasks_of_a_head(); }

  void run(const Frame& frame) const override {
    frame.parallel_for(tasks(), 2 * in_.work(), [&](int64_t task, int64_t end, std::byte* scratch) {
      for (; task < end; ++task) run_task(frame, Scratch(*this, scratch), task_numbered(task));
    });
  }

 private:
  struct Task {
    int64_t head;
    Span query_blocks;
    Span key_blocks;
    bool wants_queries;
    bool wants_keys;
  };

  struct Scratch {
    Scratch(const BackwardAttention& kernel, std::byte* memory) : parts(memory) {
      const AttentionBlocks& in = kernel.in_;
      const int64_t keys = kernel.splits_heads_ ? in.block_keys : in.k.rows();
      for (float** part : {&queries, &at_queries})
        *part = parts.take(in.block_queries * in.q.width());
      for (float** part : {&gradients, &outputs})
        *part = parts.take(in.block_queries * in.v.width());
      for (float** part : {&max, &inverse_total, &along}) *part = parts.take(in.block_queries);
      for (float** part : {&shares, &at_products, &mask})
        *part = parts.take(in.block_queries * in.block_keys);
      query_rows = parts.take(in.block_queries * kernel.k_stride_);
      gradient_rows = parts.take(in.block_queries * kernel.v_stride_);
      at_keys = parts.take(keys * kernel.k_stride_);
      at_values = parts.take(keys * kernel.v_stride_);
    }

    ScratchParts parts;
    // Panels with a column for each query.
    float* queries;
    float* at_queries;
    float* gradients;
    float* outputs;
    float* shares;
    float* at_products;
    float* mask;
    // A number for each query.
    float* max;
    float* inverse_total;
    float* along;
    // Panels with a row for each query.
    float* query_rows;
    float* gradient_rows;
    // Sums with a row for each key.
    float* at_keys;
    float* at_values;
  };

  int64_t score_panel() const { return in_.block_keys * in_.panel_cols; }

  int64_t tasks_of_a_head() const {
    return splits_heads_ ? in_.query_blocks() + in_.key_blocks() : 1;
  }

  Task task_numbered(int64_t number) const {
    const int64_t head = number / tasks_of_a_head();
    const int64_t part = number % tasks_of_a_head();
    const Span all_queries{0, in_.query_blocks()};
    const Span all_keys{0, in_.key_blocks()};
    if (!splits_heads_) return {head, all_queries, all_keys, true, true};
    if (part < all_keys.count) return {head, all_queries, {part, 1}, false, true};
    return {head, {part - all_keys.count, 1}, all_keys, true, false};
  }

  void run_task(const Frame& frame, const Scratch& own, const Task& task) const {
    const int64_t first_key = in_.keys_of(task.key_blocks.first).first;
    const int64_t keys = in_.keys_of(task.key_blocks.end() - 1).end() - first_key;
    if (task.wants_keys) {
      std::fill_n(own.at_keys, keys * k_stride_, 0);
      std::fill_n(own.at_values, keys * v_stride_, 0);
    }
    for (int64_t block = task.query_blocks.first; block < task.query_blocks.end(); ++block) {
      const Span queries = in_.queries_of(block);
      pack_queries(frame, own, task.head, queries);
      for (int64_t other = task.key_blocks.first; other < task.key_blocks.end(); ++other) {
        const Span seen = in_.seen_among(frame, task.head, queries, in_.keys_of(other));
        if (seen.count == 0) continue;
        weigh_again(frame, own, task, queries, seen);
        if (task.wants_keys) add_to_keys(own, queries, {seen.first - first_key, seen.count});
      }
      if (task.wants_queries) store_at_queries(frame, own, task.head, queries);
    }
    if (!task.wants_keys) return;
    const auto store = [&](const Heads& to, const Tile& sums) {
      in_.copy_floats(to.from(frame, task.head, first_key), sums, sums, sums, keys, to.width());
    };
    store(at_k_, dense_tile(own.at_keys, k_stride_));
    store(at_v_, dense_tile(own.at_values, v_stride_));
  }

  void pack_queries(const Frame& frame, const Scratch& own, int64_t head, Span block) const {
    const int64_t cols = in_.panel_cols;
    const int64_t width = in_.v.width();
    std::fill_n(own.at_queries, in_.block_queries * in_.q.width(), 0);
    for (float* numbers : {own.max, own.inverse_total, own.along})
      std::fill_n(numbers, in_.block_queries, 0);
    const Tile softmax = softmax_.from(frame, head, 0, block.first);
    std::copy_n(softmax.row<float>(0), block.count, own.max);
    std::copy_n(softmax.row<float>(1), block.count, own.inverse_total);
    in_.for_each_panel(block, [&](int64_t panel, Span queries) {
      const auto pack = [&](const Heads& from, float* panels) {
        float* const to = panels + panel * from.width() * cols;
        in_.to_panel(from.from(frame, head, queries.first), queries.count, from.width(), to);
        return dense_tile(to, cols);
      };
      pack(in_.q, own.queries);
      // With a row stride of 0, each row adds to the same sums.
      const Tile along = dense_tile(own.along + panel * cols, 0);
      product_sum_(along, pack(gradient_, own.gradients), pack(output_, own.outputs), along, width,
                   cols);
    });
    const auto pack_rows = [&](const Heads& from, const std::vector<int64_t>& offsets, float* to) {
      in_.gemm.pack_right({from.from(frame, head, block.first).data, offsets.data(),
                           from.col_stride(), block.count, from.width()},
                          reinterpret_cast<std::byte*>(to));
    };
    pack_rows(in_.q, q_offsets_, own.query_rows);
    pack_rows(gradient_, gradient_offsets_, own.gradient_rows);
  }

  void weigh_again(const Frame& frame, const Scratch& own, const Task& task, Span block,
                   Span keys) const {
    in_.for_each_panel(block, [&](int64_t panel, Span queries) {
      const int64_t col = panel * in_.panel_cols;
      float* const at_products = own.at_products + panel * score_panel();
      const ScorePanel products =
          in_.products(frame, task.head, keys, queries, own.queries + col * in_.q.width(),
                       own.shares + panel * score_panel(), own.mask);
      in_.multiply(at_products, false, in_.value_rows.rows(frame, task.head, keys),
                   own.gradients + col * in_.v.width(), queries.count);
      in_.loops.weigh_again(products, own.max + col, own.inverse_total + col, own.along + col,
                            at_products);
      if (!task.wants_queries) return;
      in_.multiply(own.at_queries + col * in_.q.width(), true,
                   in_.key_rows.columns(frame, task.head, keys), at_products, queries.count);
    });
  }

  // `keys` count from the task's first.
  void add_to_keys(const Scratch& own, Span queries, Span keys) const {
    const auto add = [&](float* sums, int64_t stride, int64_t width, float* scores, float* rows) {
      const LeftFactor left{reinterpret_cast<std::byte*>(scores), score_rows_.data(),
                            score_cols_.data(), keys.count, queries.count};
      Lookahead nothing;
      in_.gemm.multiply(dense_tile(sums + keys.first * stride, stride), true, left,
                        {reinterpret_cast<std::byte*>(rows), queries.count}, width, nothing);
    };
    add(own.at_keys, k_stride_, in_.k.width(), own.at_products, own.query_rows);
    add(own.at_values, v_stride_, in_.v.width(), own.shares, own.gradient_rows);
  }

  void store_at_queries(const Frame& frame, const Scratch& own, int64_t head, Span block) const {
    const int64_t width = in_.q.width();
    in_.for_each_panel(block, [&](int64_t panel, Span queries) {
      in_.from_panel(own.at_queries + panel * in_.panel_cols * width, queries.count, width,
                     at_q_.from(frame, head, queries.first));
    });
  }

  AttentionBlocks in_;
  Heads output_;
  Heads softmax_;
  Heads gradient_;
  Heads at_q_;
  Heads at_k_;
  Heads at_v_;
  bool splits_heads_;
  int64_t k_stride_;
  int64_t v_stride_;
  TileLoop product_sum_;
  std::vector<int64_t> q_offsets_;
  std::vector<int64_t> gradient_offsets_;
  std::vector<int64_t> score_rows_;
  std::vector<int64_t> score_cols_;
};

}  // namespace

std::unique_ptr<CpuKernel> prepare_backward(const library::Attention& call, const Kernel& kernel,
                                            int threads) {
  return std::make_unique<BackwardAttention>(call, kernel, threads);
}

}  // namespace weft::detail::cpu
