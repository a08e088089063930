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
constexpr int64_t kPartsPerThread = 4;
// Longer sums in one thread would lose digits.
constexpr int64_t kMostStepsPerThread = 256;
// For estimates: an H100's L2, over the most blocks that it runs at once.
constexpr int64_t kCachedBytesOfABlock = 48 << 10;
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

// There are few outputs and few parts, so the time is that of one thread's chain of merges.
Layout across_parts(int64_t outputs, int64_t parts) {
  return {false, outputs, threads_for(ceil_div(parts, kPartsPerThread), kBlockThreads)};
}

// The reduction of one value of a nest's stage.
struct Fold {
  int value;
  std::string state;  // The reducer's type.
  Stage after;
  View partials = {};
};

// A map, or some reductions of the same inputs, with their axes merged.
struct Nest {
  Stage before;
  std::vector<Fold> folds = {};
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

void add_reduction(Nest& nest, Kernel& kernel, const Program& program) {
  for (Stage* stage : {&kernel.before, &kernel.after}) expand_additions(*stage, program.buffers);
  const Stage& own = kernel.before;
  StageBuilder builder(std::move(nest.before), program.buffers);
  builder.add_stage(own);
  nest.before = std::move(builder.stage());
  const char* const state = state_of(std::get<Reduce>(kernel.core).reducer);
  nest.folds.push_back(
      {nest.before.result, fmt::format("{}<{}>", state, own.code[own.result].dtype), kernel.after});
}

Nest nest_of(std::span<Kernel> kernels, const Program& program) {
  if (kernels[0].is<Map>()) {
    expand_additions(kernels[0].after, program.buffers);
    return {.before = kernels[0].after, .dims = kernels[0].after.dims};
  }
  Nest nest{.before = {kernels[0].before.dims}, .dims = kernels[0].before.dims};
  for (Kernel& kernel : kernels) add_reduction(nest, kernel, program);
  return nest;
}

// A single long row is worth a second loop for its last few inputs.
Lanes lanes_along_rows(Nest& nest, const Program& program) {
  constexpr int64_t kLeastWithARest = 1024;
  const int axis = nest.reduced.back();
  const bool allows_a_rest = nest.reduced.size() == 1 && nest.dims[axis] >= kLeastWithARest;
  return lanes_for(views_of(nest.before), axis, program, {.allows_a_rest = allows_a_rest});
}

class ReduceWriter {
 public:
  ReduceWriter(Program& program, const Layout& layout) : out_(program), layout_(layout) {
    const std::string across = out_.size(layout.outputs_per_block());
    const std::string blocks = out_.size(layout.blocks_per_part());
    out_.line("const int threads = int({});", out_.word(layout.threads_per_output));
    out_.line("const int stride = {};", layout.by_rows ? "1" : fmt::format("int({})", across));
    out_.line("const int member = int(threadIdx.x) / stride % threads;");
    out_.line("const Index part = Index(block) / {};", blocks);
    out_.line("const Index output = (Index(block) - part * {}) * {} + int(threadIdx.x) {};", blocks,
              across, layout.by_rows ? "/ threads" : "% stride");
    out_.line("const bool is_live = output < {};", out_.size(layout.outputs));
  }

  // With `merged_parts`, this is the launch that merges so many partial results.
  void write(const Nest& nest, int64_t merged_parts = 0) {
    const Lanes lanes = merged_parts > 0 ? Lanes{} : nest.lanes;
    const Lanes output_lanes{lanes.axis, layout_.by_rows ? 1 : lanes.count};
    const int64_t input_lanes = lanes.count / output_lanes.count;
    const int64_t inputs = merged_parts > 0 ? merged_parts : nest.count(nest.reduced) / input_lanes;
    out_.size(element_count(nest.dims));
    out_.line("{{");
    Coordinates at(nest.dims.size());
    out_.split(fmt::format("output * {}", output_lanes.count), nest.dims, nest.kept, at);
    const Coordinates at_output = at;
    for (size_t fold = 0; fold < nest.folds.size(); ++fold) {
      out_.line("using State{0} = {1};\nState{0} state{0}[{2}];", fold, nest.folds[fold].state,
                output_lanes.count);
      out_.line("{0} state{1}[lane] = State{1}::none();", each_of(output_lanes), fold);
    }

    const std::string per_part = out_.size(ceil_div(inputs, layout_.parts));
    out_.line("const Index end = is_live ? fn::minimum((part + 1) * {}, {}) : 0;", per_part,
              out_.size(inputs));
    // Several loads in flight matter most for short code, and long code has no registers to spare.
    const bool is_short = nest.folds.size() < 2 && nest.before.code.size() * lanes.count <= 32;
    out_.line("#pragma unroll {}", is_short ? 4 : 1);
    out_.line("for (Index input = part * {} + member; input < end; input += threads) {{", per_part);
    if (merged_parts > 0) {
      add_partials(nest);
    } else {
      out_.split(fmt::format("input * {}", input_lanes), nest.dims, nest.reduced, at);
      add_inputs(nest, at, nest.lanes);
    }
    out_.line("}}");
    if (merged_parts == 0 && nest.count(nest.reduced) % input_lanes != 0)
      add_last_inputs(nest, at_output, inputs * input_lanes);
    for (size_t fold = 0; fold < nest.folds.size(); ++fold)
      finish(nest, fold, at_output, output_lanes);
    out_.line("}}");
  }

  void barrier(bool keeps_rows_cached) {
    out_.line("__syncthreads();");
    if (!keeps_rows_cached) out_.forget_what_is_cached();
  }
  void launch() { out_.launch(layout_.blocks_per_part() * layout_.parts); }

 private:
  static std::string each_of(const Lanes& lanes) {
    return fmt::format("#pragma unroll\nfor (int lane = 0; lane < {}; ++lane)", lanes.count);
  }

  std::string partial(const Nest& nest, size_t fold, const std::string& part,
                      const std::string& number) {
    const std::string start = out_.pointer(nest.folds[fold].partials);
    return fmt::format("((State{}*){})[i64({}) * {} + {}]", fold, start, part,
                       out_.word(nest.count(nest.kept)), number);
  }

  void add_partials(const Nest& nest) {
    for (size_t fold = 0; fold < nest.folds.size(); ++fold) {
      out_.line("state{0}[0] = state{0}[0].with({1});", fold,
                partial(nest, fold, "input", "output"));
      out_.note_read(nest.folds[fold].partials);
    }
  }

  // Those of a row that fill no lanes.
  void add_last_inputs(const Nest& nest, Coordinates at, int64_t first) {
    const std::string start = out_.size(first);
    out_.line("#pragma unroll 1");
    out_.line(
        "for (Index input = {} + member; is_live && part == 0 && input < {}; input += threads) {{",
        start, out_.size(nest.count(nest.reduced)));
    at[nest.reduced[0]] = "input";
    out_.without_effort([&] { add_inputs(nest, at, {}); });
    out_.line("}}");
  }

  void add_inputs(const Nest& nest, const Coordinates& at, const Lanes& lanes) {
    const auto consume = [&](const std::vector<std::string>& values) {
      for (size_t fold = 0; fold < nest.folds.size(); ++fold) {
        out_.line("state{0}[{1}] = plus(state{0}[{1}], {2});", fold, layout_.by_rows ? "0" : "lane",
                  values[nest.folds[fold].value]);
      }
    };
    write_stage(out_, nest.before, at, lanes, {.consume = consume});
  }

  void finish(const Nest& nest, size_t fold, const Coordinates& at, const Lanes& lanes) {
    const std::string state = fmt::format("state{}[lane]", fold);
    out_.line("{0} {1} = merge_threads({1}, stride, threads);", each_of(lanes), state);
    out_.line("if (is_live && member == 0) {{");
    if (layout_.parts > 1) {
      out_.line("{} {} = {};", each_of(lanes),
                partial(nest, fold, "part", fmt::format("output * {} + lane", lanes.count)), state);
      out_.note_written(nest.folds[fold].partials);
    } else {
      write_stage(out_, nest.folds[fold].after, at, lanes, {state + ".result()"});
    }
    out_.line("}}");
  }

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
  program.add(
      [=, &driver](const Addresses& at) {
        driver.sum(all.dtype, at.of(all), all.size(), at.of(total), at.span(workspace));
      },
      {.bytes = bytes_behind(all, program.buffers)});
  emit_map(kernel.after, program, total);
  return true;
}

}  // namespace

void emit(const Reduce& core, Kernel& kernel, Program& program) {
  if (!sums_on_cub(core, kernel, program)) emit_siblings({&kernel, 1}, program);
}

void emit_siblings(std::span<Kernel> reductions, Program& program) {
  Nest nest = nest_of(reductions, program);
  std::vector<View*> views = views_of(nest.before);
  for (Fold& fold : nest.folds) std::ranges::copy(views_of(fold.after), std::back_inserter(views));
  LoopNest loops(views, widest_load(nest.before, program.buffers),
                 std::get<Reduce>(reductions[0].core).axes);
  loops.ensure_both_kinds();
  nest.dims = loops.dims();
  nest.kept = loops.axes(false);
  nest.reduced = loops.axes(true);
  const int innermost = loops.rank() - 1;
  const bool by_rows = loops.is_marked(innermost);
  // Along columns, each lane of each fold has a state in registers.
  nest.lanes = by_rows
                   ? lanes_along_rows(nest, program)
                   : lanes_for(views, innermost, program, {.most = reductions.size() > 1 ? 4 : 8});

  const int64_t outputs = nest.count(nest.kept);
  const int64_t inputs = nest.count(nest.reduced) / (by_rows ? nest.lanes.count : 1);
  Layout layout =
      by_rows ? along_rows(outputs, inputs) : along_columns(outputs / nest.lanes.count, inputs);
  const int64_t steps = ceil_div(inputs, layout.threads_per_output);
  layout.parts =
      std::max(ceil_div(steps, kMostStepsPerThread),
               std::min(kWantedBlocks / layout.blocks_per_part(), steps / kLeastStepsPerThread));
  // The largest state is four f64.
  for (Fold& fold : nest.folds)
    fold.partials =
        program.temporary({layout.parts > 1 ? layout.parts * outputs * 4 : 0}, DType::f64);
  ReduceWriter first(program, layout);
  first.write(nest);
  first.launch();
  if (layout.parts == 1) return;
  ReduceWriter second(program, across_parts(outputs, layout.parts));
  second.write(nest, layout.parts);
  second.launch();
}

void emit_row_run(std::span<Kernel> run, Program& program) {
  std::vector<Nest> nests;
  int64_t inputs = 1;
  int64_t row_bytes = 0;
  for (Kernel& kernel : run) {
    Nest& nest = nests.emplace_back(nest_of({&kernel, 1}, program));
    nest.lanes = lanes_along_rows(nest, program);
    inputs = std::max(inputs, nest.dims[1] / nest.lanes.count);
    row_bytes = std::max(row_bytes,
                         nest.dims[1] * size_of(widest_load(nest.before, program.buffers).dtype));
  }
  const Layout layout = along_rows(nests[0].dims[0], inputs);
  ReduceWriter writer(program, layout);
  for (const Nest& nest : nests) {
    if (&nest != nests.data())
      writer.barrier(row_bytes * layout.outputs_per_block() <= kCachedBytesOfABlock);
    writer.write(nest);
  }
  writer.launch();
}

}  // namespace weft::detail::cuda
