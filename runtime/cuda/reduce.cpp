// A block is a grid of threads: one side runs along the outputs and the other along each one's
// inputs. Neighbouring threads take whichever is neighbouring in memory. A long reduction is cut
// into parts, which a second launch merges. Nothing is atomic, so results repeat.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/cuda/stage_writer.h>
#include <weft/runtime/ir/loop_nest.h>
#include <weft/runtime/ir/stage_builder.h>

#include <bit>

namespace weft::detail::cuda {
namespace {

constexpr int64_t kWarpThreads = 32;
constexpr int64_t kWantedBlocks = 1024;
constexpr int64_t kLeastStepsPerThread = 8;
// Longer sums in one thread would lose digits.
constexpr int64_t kMostStepsPerThread = 256;
constexpr int64_t kLeastForCub = 1 << 16;

int64_t threads_for(int64_t count, int64_t most) {
  return std::min(most, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))));
}

struct Layout {
  bool by_rows;     // Whether one output's inputs are neighbours.
  int64_t outputs;  // With lanes along the outputs, a thread's lanes count as one here.
  int64_t threads_per_output;
  int64_t parts = 1;

  int64_t outputs_per_block() const { return kBlockThreads / threads_per_output; }
  int64_t blocks_per_part() const { return ceil_div(outputs, outputs_per_block()); }
};

Layout along_rows(int64_t outputs, int64_t inputs) {
  // With many rows a warp each is enough, and needs no barrier.
  const bool is_plenty = outputs * kWarpThreads >= kWantedBlocks * kBlockThreads / 4;
  const int64_t most =
      is_plenty && inputs <= kWarpThreads * kMostStepsPerThread ? kWarpThreads : kBlockThreads;
  return {true, outputs, threads_for(inputs, most)};
}

Layout along_columns(int64_t outputs, int64_t inputs) {
  const int64_t across = threads_for(outputs, kWarpThreads);
  return {false, outputs,
          threads_for(ceil_div(inputs, kLeastStepsPerThread), kBlockThreads / across)};
}

// A map or a reduction with its axes merged.
struct Nest {
  Stage before;
  Stage after;
  std::string state;  // The reducer's type; empty for a map, which is all `before`.
  Extents dims = {};
  std::vector<int> kept = {0};
  std::vector<int> reduced = {1};
  Lanes lanes = {};

  int64_t count(const std::vector<int>& axes) const {
    int64_t total = 1;
    for (const int axis : axes) total *= dims[axis];
    return total;
  }
};

// The template of the device library that holds a partial result.
const char* state_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return "Sum";
    case Reducer::prod: return "Prod";
    case Reducer::max: return "Max";
    case Reducer::min: return "Min";
    case Reducer::logsumexp: return "LogSumExp";
    case Reducer::squared_deviations: return "SquaredDeviations";
    case Reducer::mean: return "Mean";
    case Reducer::guarded_squares: return "GuardedSquares";
    case Reducer::guarded_squared_deviations: return "GuardedDeviations";
  }
  fail("invalid Reducer");
}

Nest nest_of(Kernel& kernel, const Program& program) {
  expand_additions(kernel.after, program.buffers);
  if (kernel.is<Map>()) return {kernel.after, {}, "", kernel.after.dims};
  expand_additions(kernel.before, program.buffers);
  const char* const state = state_of(std::get<Reduce>(kernel.core).reducer);
  const DType dtype = kernel.before.code[kernel.before.result].dtype;
  return {kernel.before, kernel.after, fmt::format("{}<{}>", state, dtype), kernel.before.dims};
}

class ReduceWriter {
 public:
  ReduceWriter(Program& program, const Layout& layout) : out_(program), layout_(layout) {
    const std::string across = out_.size(layout.outputs_per_block());
    const std::string blocks = out_.size(layout.blocks_per_part());
    out_.line("const int threads = int({});", out_.word(layout.threads_per_output));
    out_.line("const int stride = {};", layout.by_rows ? "1" : fmt::format("int({})", across));
    out_.line("const int member = int(threadIdx.x) / stride % threads;");
    out_.line("const Index part = Index(blockIdx.x) / {};", blocks);
    out_.line("const Index output = (Index(blockIdx.x) - part * {}) * {} + int(threadIdx.x) {};",
              blocks, across, layout.by_rows ? "/ threads" : "% stride");
    out_.line("const bool is_live = output < {};", out_.size(layout.outputs));
  }

  // With `partials`, this is the launch that writes them, or else the one that merges them.
  void write(const Nest& nest, const View* partials = nullptr, int64_t merged_parts = 0) {
    const Lanes lanes = merged_parts > 0 ? Lanes{} : nest.lanes;
    const int64_t output_lanes = layout_.by_rows ? 1 : lanes.count;
    const int64_t input_lanes = lanes.count / output_lanes;
    const int64_t inputs = merged_parts > 0 ? merged_parts : nest.count(nest.reduced) / input_lanes;
    const auto partial = [&](const std::string& of_part, const std::string& number) {
      const std::string start = out_.pointer(*partials);
      return fmt::format("((State*){})[i64({}) * {} + {}]", start, of_part,
                         out_.word(nest.count(nest.kept)), number);
    };
    out_.size(element_count(nest.dims));
    out_.line("{{");
    Coordinates at(nest.dims.size());
    out_.split(fmt::format("output * {}", output_lanes), nest.dims, nest.kept, at);
    const Coordinates at_output = at;
    const std::string each_lane =
        fmt::format("#pragma unroll\nfor (int lane = 0; lane < {}; ++lane)", output_lanes);
    if (!nest.state.empty()) {
      out_.line("using State = {};\nState state[{}];", nest.state, output_lanes);
      out_.line("{} state[lane] = State::none();", each_lane);
    }

    const std::string per_part = out_.size(ceil_div(inputs, layout_.parts));
    out_.line("const Index end = is_live ? fn::minimum((part + 1) * {}, {}) : 0;", per_part,
              out_.size(inputs));
    // Several loads in flight matter most for short code, and long code has no registers to spare.
    out_.line("#pragma unroll {}", nest.before.code.size() * lanes.count <= 32 ? 4 : 1);
    out_.line("for (Index input = part * {} + member; input < end; input += threads) {{", per_part);
    if (merged_parts > 0) {
      out_.line("state[0] = state[0].with({});", partial("input", "output"));
    } else {
      out_.split(fmt::format("input * {}", input_lanes), nest.dims, nest.reduced, at);
      StageHooks hooks;
      if (!nest.state.empty()) {
        hooks.consume = [&](const std::string& result) {
          out_.line("state[{0}] = state[{0}].with(State::of({1}));", layout_.by_rows ? "0" : "lane",
                    result);
        };
      }
      write_stage(out_, nest.before, at, lanes, hooks);
    }
    out_.line("}}");

    if (!nest.state.empty()) {
      out_.line("{} state[lane] = merge_threads(state[lane], stride, threads);", each_lane);
      out_.line("if (is_live && member == 0) {{");
      if (layout_.parts > 1) {
        out_.line("{} {} = state[lane];", each_lane,
                  partial("part", fmt::format("output * {} + lane", output_lanes)));
      } else {
        write_stage(out_, nest.after, at_output, {lanes.axis, output_lanes},
                    {"state[lane].result()"});
      }
      out_.line("}}");
    }
    out_.line("}}");
  }

  void barrier() { out_.line("__syncthreads();"); }
  void launch() { out_.launch(layout_.blocks_per_part() * layout_.parts); }

 private:
  KernelWriter out_;
  Layout layout_;
};

bool sums_on_cub(const Reduce& core, const Kernel& kernel, Program& program) {
  const Stage& before = kernel.before;
  if (core.reducer != Reducer::sum || element_count(kernel.after.dims) > 1 ||
      before.code.size() > 1 || before.loads.size() != 1 || !before.stores.empty()) {
    return false;
  }
  const View& all = before.loads[0];
  const bool is_dense = all.transpose(memory_order(all)).is_contiguous();
  if (!is_float(all.dtype) || !is_dense || all.size() < kLeastForCub) return false;
  Driver& driver = program.driver;
  const View total = program.temporary({1}, all.dtype);
  const View workspace =
      program.temporary({driver.sum(all.dtype, nullptr, all.size(), nullptr, {})}, DType::u8);
  program.add([=, &driver](const Addresses& at) {
    driver.sum(all.dtype, at.of(all), all.size(), at.of(total), at.span(workspace));
  });
  emit_map(kernel.after, program, total);
  return true;
}

}  // namespace

void emit(const Reduce& core, Kernel& kernel, Program& program) {
  if (sums_on_cub(core, kernel, program)) return;
  Nest nest = nest_of(kernel, program);
  std::vector<View*> views = views_of(nest.before);
  std::ranges::copy(views_of(nest.after), std::back_inserter(views));
  LoopNest loops(views, widest_load(nest.before, program.buffers), core.axes);
  loops.ensure_both_kinds();
  nest.dims = loops.dims();
  nest.kept = loops.axes(false);
  nest.reduced = loops.axes(true);
  const int innermost = loops.rank() - 1;
  const bool by_rows = loops.is_marked(innermost);
  nest.lanes = lanes_for(by_rows ? views_of(nest.before) : views, innermost, program);

  const int64_t outputs = nest.count(nest.kept);
  const int64_t inputs = nest.count(nest.reduced) / (by_rows ? nest.lanes.count : 1);
  Layout layout =
      by_rows ? along_rows(outputs, inputs) : along_columns(outputs / nest.lanes.count, inputs);
  const int64_t steps = ceil_div(inputs, layout.threads_per_output);
  layout.parts =
      std::max(ceil_div(steps, kMostStepsPerThread),
               std::min(kWantedBlocks / layout.blocks_per_part(), steps / kLeastStepsPerThread));
  // The largest state is four f64.
  const View partials =
      program.temporary({layout.parts > 1 ? layout.parts * outputs * 4 : 0}, DType::f64);
  ReduceWriter first(program, layout);
  first.write(nest, &partials);
  first.launch();
  if (layout.parts == 1) return;
  ReduceWriter second(program, along_columns(outputs, layout.parts));
  second.write(nest, &partials, layout.parts);
  second.launch();
}

void emit_row_run(std::span<Kernel> run, Program& program) {
  std::vector<Nest> nests;
  int64_t inputs = 1;
  for (Kernel& kernel : run) {
    Nest& nest = nests.emplace_back(nest_of(kernel, program));
    nest.lanes = lanes_for(views_of(nest.before), 1, program);
    inputs = std::max(inputs, nest.dims[1] / nest.lanes.count);
  }
  ReduceWriter writer(program, along_rows(nests[0].dims[0], inputs));
  for (const Nest& nest : nests) {
    if (&nest != nests.data()) writer.barrier();
    writer.write(nest);
  }
  writer.launch();
}

}  // namespace weft::detail::cuda
