#include <weft/graph/view_algebra.h>
#include <weft/runtime/cpu/generator/generate_runs.h>
#include <weft/runtime/cpu/generator/x86_writer.h>
#include <weft/runtime/cpu/product/generated_product.h>
#include <weft/runtime/ir/stage_builder.h>

namespace weft::detail::cpu {
namespace {

// So many register blocks of so many rows.
struct EqualBlocks {
  int64_t count;
  int64_t rows;
};

// A block of very few rows has too few sums to hide their latency, so they differ by one at most.
std::array<EqualBlocks, 2> blocks_for(int64_t rows, int64_t most_rows) {
  const int64_t count = ceil_div(rows, most_rows);
  return {{{rows % count, rows / count + 1}, {count - rows % count, rows / count}}};
}

// After the last row of the map's operands, one more stretch is left for it to arrive.
int64_t steps_between_rows(int64_t depth) {
  constexpr int64_t kMostSteps = 32;
  const int64_t steps = std::min(depth / (ProductProgram::kMostRows + 1), kMostSteps);
  return steps - steps % ProductCall::kDepthPerFetch;
}

ProductCall::Ahead spread(const MemoryRows& rows, int64_t fetches) {
  const auto start = reinterpret_cast<intptr_t>(rows.start);
  const int64_t row_bytes = round_up(rows.row_bytes + start % kAlignment);
  const intptr_t first_line = start - start % kAlignment;
  return {.next = first_line,
          .row_end = first_line + row_bytes,
          .gap = rows.stride - row_bytes,
          .stride = rows.stride,
          .step = std::min(ProductCall::kLinesPerFetch * kAlignment,
                           ceil_div(rows.count * row_bytes, fetches))};
}

}  // namespace

std::optional<GeneratedProduct> GeneratedProduct::of(const Stage* map, int batch_axes, int64_t cols,
                                                     int64_t step_bytes, const Gemm& gemm,
                                                     const Target& target) {
  if (target.code == nullptr) return std::nullopt;
  GeneratedProduct product(*target.code, batch_axes, gemm);
  ProductProgram& program = product.program_;
  const int lanes = target.code->lanes();
  program.vectors = static_cast<int>(gemm.register_cols / lanes);
  // With some choices of -march, the other loops have wider vectors than generated code.
  if (gemm.register_rows * program.vectors >= most_registers(lanes)) return std::nullopt;
  // Below AVX-512, the loops only emulate the instruction for pairs.
  if (gemm.has_pairs && lanes < 16) return std::nullopt;
  program.has_pairs = gemm.has_pairs;
  program.last_cols = static_cast<int>(cols % gemm.register_cols);
  program.bytes_per_step = static_cast<int>(step_bytes);
  if (map != nullptr && !product.take_map(*map, target)) return std::nullopt;
  const bool needs_narrow_masks = cols % lanes != 0 && program.map.has_narrow_elements();
  if (needs_narrow_masks && lanes < 16) return std::nullopt;
  return product;
}

bool GeneratedProduct::take_map(Stage map, const Target& target) {
  constexpr size_t kMostInstructions = 160;  // Each is written once for each sum of a block.
  constexpr int64_t kLargeBytes = 64 << 10;
  expand_additions(map, target.buffers);
  const int col_axis = static_cast<int>(map.dims.size()) - 1;
  const Tiling one_row{map.dims, col_axis - 1, col_axis, 1, map.dims.back()};
  const TileSteps steps = tile_steps_of(map, one_row, target.buffers, 0, false);
  std::optional<LaneProgram> lanes = as_one_program(steps, map, *code_);
  if (!lanes || lanes->code.size() > kMostInstructions ||
      lanes->pointers.size() > ProductCall::kMostOperands) {
    return false;
  }
  for (LanePointer& pointer : lanes->pointers) {
    const TilePlace& place = steps.places[std::exchange(pointer.tile, 0)];
    ProductProgram::Operand& kind = program_.operands.emplace_back();
    std::optional<Operand>& operand = operands_.emplace_back();
    kind.is_sums = place.kind == TilePlace::Kind::core;
    if (kind.is_sums) continue;
    const View view{.buffer = place.buffer,
                    .dtype = target.buffers[place.buffer].dtype,
                    .offset = place.offset,
                    .dims = map.dims,
                    .strides = place.strides};
    operand = {view, FlatAxes(view, batch_axes_, col_axis)};
    const int64_t row_bytes = operand->rows.inner_stride() * place.element_bytes;
    kind.has_listed_rows = !operand->rows.is_even() || std::abs(row_bytes) > kLongestRowBytes;
    kind.is_large = !is_broadcast(view) && view.size() * place.element_bytes >= kLargeBytes;
    pointer.row_bytes = kind.has_listed_rows ? 0 : row_bytes;
  }
  program_.map = std::move(*lanes);
  work_ = steps.work;
  return true;
}

void GeneratedProduct::prepare_for(int64_t rows) {
  most_rows_ = std::max(most_rows_, rows);
  for (const EqualBlocks& blocks : blocks_for(rows, gemm_.register_rows)) {
    if (blocks.count == 0) continue;
    program_.rows = static_cast<int>(blocks.rows);
    positions_[blocks.rows] = code_->add(program_);
  }
}

int64_t GeneratedProduct::scratch_bytes() const {
  const int64_t tables =
      std::ranges::count_if(program_.operands, &ProductProgram::Operand::has_listed_rows);
  return tables * most_rows_ * int64_t{sizeof(int64_t)};
}

void GeneratedProduct::point_at(const Frame& frame, const Epilogue::Block& block, int64_t* tables,
                                ProductCall& call) const {
  for (size_t index = 0; index < operands_.size(); ++index) {
    const std::optional<Operand>& operand = operands_[index];
    if (!operand) continue;
    const View& view = operand->view;
    int64_t offset = block.col * view.strides.back();
    call.operands[index].row_offsets = tables;
    if (program_.operands[index].has_listed_rows) {
      operand->rows.offsets(block.row, block.rows, tables);
      tables += block.rows;
    } else {
      offset += block.row * operand->rows.inner_stride();
    }
    call.operands[index].start =
        frame.batch_of(view, block.batch.data(), batch_axes_) + offset * size_of(view.dtype);
  }
}

void GeneratedProduct::run(const Frame& frame, std::byte* scratch,
                           const ProductStrip& strip) const {
  ProductCall call;
  call.left = strip.left.data;
  call.row_offsets = strip.left.row_offsets;
  call.depth_offsets = strip.left.depth_offsets;
  call.depth = strip.left.depth;
  call.stretch_bytes = steps_between_rows(call.depth) * int64_t{sizeof(int64_t)};
  call.panels = strip.panels.data;
  call.panel_bytes = strip.panels.height * gemm_.register_cols * int64_t{sizeof(float)};
  call.cols = strip.cols;
  call.sums = strip.sums.data;
  call.sums_row_bytes = strip.sums.row_stride * int64_t{sizeof(float)};
  call.adds = strip.adds;
  call.finishes = strip.finished != nullptr;
  if (call.finishes) point_at(frame, *strip.finished, reinterpret_cast<int64_t*>(scratch), call);
  run_blocks(strip, call);
}

// The blocks are shared out among what is to be fetched.
void GeneratedProduct::run_blocks(const ProductStrip& strip, ProductCall& call) const {
  std::array<EqualBlocks, 2> left = blocks_for(strip.left.rows, gemm_.register_rows);
  const auto run_next = [&](int64_t count) {
    for (EqualBlocks& blocks : left) {
      call.blocks = std::min(count, blocks.count);
      count -= call.blocks;
      blocks.count -= call.blocks;
      if (call.blocks > 0) code_->blocks_at(positions_[blocks.rows])(&call);
    }
  };
  int64_t blocks = left[0].count + left[1].count;
  int64_t bytes = 0;
  for (const MemoryRows& rows : strip.ahead) bytes += rows.bytes();
  call.ahead.next = reinterpret_cast<intptr_t>(&call);
  for (const MemoryRows& rows : strip.ahead) {
    if (rows.bytes() == 0 || blocks == 0) continue;
    const int64_t count = ceil_div(blocks * rows.bytes(), bytes);
    call.ahead = spread(rows, count * ceil_div(strip.cols, gemm_.register_cols) *
                                  ceil_div(call.depth, ProductCall::kDepthPerFetch));
    run_next(count);
    blocks -= count;
    bytes -= rows.bytes();
  }
  run_next(blocks);
}

}  // namespace weft::detail::cpu
