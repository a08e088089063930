// From the last kernel to the first, each one tries to move into the first kernel that reads its
// result. Nothing between the two needs that result, so no move can make a cycle, and nothing is
// computed twice: if others need the result too, the fused kernel also stores it.
#include <weft/graph/view_algebra.h>
#include <weft/runtime/ir/stage_builder.h>
#include <weft/runtime/passes/passes.h>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

using Kind = Instruction::Kind;

// Keeps a tile's registers in L1, and the cost of a move constant.
constexpr size_t kMaxInstructions = 96;

// The one view through which a kernel reads a buffer, and the stage that does so.
struct Reading {
  Stage* stage;
  View view;
};

std::optional<Reading> sole_reading(Kernel& kernel, int buffer) {
  if (std::ranges::count(kernel.operands, buffer, &View::buffer) > 0) return std::nullopt;
  std::optional<Reading> reading;
  for (Stage* stage : {&kernel.before, &kernel.after}) {
    for (const View& load : stage->loads) {
      if (load.buffer != buffer) continue;
      if (reading && (reading->stage != stage || reading->view != load)) return std::nullopt;
      reading = {stage, load};
    }
  }
  return reading;
}

// Puts the code of `producer`, whose views already fit, in place of the loads of `view`.
void splice(Stage producer, Stage& consumer, const View& view, bool keep_store) {
  const int value = producer.stores[0].value;
  std::vector<int> renamed;
  renamed.reserve(consumer.code.size());
  producer.code.reserve(producer.code.size() + consumer.code.size());
  for (Instruction instruction : consumer.code) {
    for (int& operand : instruction.operands()) operand = renamed[operand];
    if (instruction.kind == Kind::load) {
      View& load = consumer.loads[instruction.args[0]];
      if (load.buffer == view.buffer) {
        renamed.push_back(value);
        continue;
      }
      instruction.args[0] = static_cast<int>(producer.loads.size());
      producer.loads.push_back(std::move(load));
    }
    renamed.push_back(static_cast<int>(producer.code.size()));
    producer.code.push_back(instruction);
  }
  consumer.loads = std::move(producer.loads);
  consumer.code = std::move(producer.code);
  if (consumer.result >= 0) consumer.result = renamed[consumer.result];
  for (Store& store : consumer.stores) store.value = renamed[store.value];
  if (keep_store) consumer.stores.push_back({view, value});
}

// Moves the map's code to the indices of the stage that reads it.
bool inline_map(const Kernel& map, const Reading& reading, bool keep_store) {
  Stage producer{.code = map.after.code, .stores = {{{}, map.after.stores[0].value}}};
  producer.loads.reserve(map.after.loads.size() + reading.stage->loads.size());
  for (const View& load : map.after.loads) {
    std::optional<View> composed = compose(load, reading.view);
    if (!composed) return false;
    producer.loads.push_back(std::move(*composed));
  }
  splice(std::move(producer), *reading.stage, reading.view, keep_store);
  return true;
}

// The stage over `dims`, with its axes taken in this order, if strides can express that.
std::optional<Stage> reshaped(Stage stage, const std::vector<int>& order, const Extents& dims) {
  stage.dims = dims;
  for (View* operand : views_of(stage)) {
    std::optional<View> view = operand->transpose(order).reshape(dims);
    if (!view) return std::nullopt;
    *operand = std::move(*view);
  }
  return stage;
}

// A single product's rows may stay on the axes of its reader, such as those of an image within its
// padding. Returns (batch..., rows..., cols).
std::optional<Extents> with_split_rows(const Extents& product, const Extents& reader) {
  const Extents batch(product.begin(), product.end() - 2);
  const bool is_single = element_count(batch) == 1;
  const bool keeps_columns = reader.back() == product.back();
  if (!is_single || !keeps_columns) return std::nullopt;
  Extents dims = batch;
  dims.insert(dims.end(), reader.begin(), reader.end());
  return dims;
}

// Whether a large result would be stored an element here and an element there. A map of its own can
// go in the order of memory instead.
bool is_scattered(const Stage& epilogue) {
  constexpr int64_t kCachedElements = 1 << 15;
  const View& stored = epilogue.stores[0].view;
  const auto jumps = [](int64_t stride) { return std::abs(stride) > 1; };
  return stored.size() > kCachedElements &&
         std::all_of(stored.strides.end() - 2, stored.strides.end(), jumps);
}

// Moves the map `consumer` to the indices of the core's result, and makes it the core's epilogue.
bool adopt_core(Kernel& producer, Kernel& consumer, const View& view, bool keep_store) {
  const std::vector<int> order = memory_order(view);
  const Extents& dims = producer.after.dims;
  std::optional<Stage> epilogue = reshaped(consumer.after, order, dims);
  if (!epilogue && producer.traits().fusing == Fusing::product) {
    const std::optional<Extents> split = with_split_rows(dims, view.transpose(order).dims);
    if (split) epilogue = reshaped(consumer.after, order, *split);
  }
  if (!epilogue || (producer.traits().fusing == Fusing::product && is_scattered(*epilogue)))
    return false;
  const View result = *producer.after.stores[0].view.reshape(epilogue->dims);
  splice(producer.after, *epilogue, result, keep_store);
  consumer = std::move(producer);
  consumer.after = std::move(*epilogue);
  return true;
}

class Fusion {
 public:
  explicit Fusion(KernelList& list)
      : list_(list),
        roots_(list.roots()),
        readers_(list.readers()),
        home_(list.kernels.size()),
        has_core_(list.kernels.size()) {
    std::iota(home_.begin(), home_.end(), 0);
    for (size_t index = 0; index < list.kernels.size(); ++index) {
      const Kernel& kernel = list.kernels[index];
      if (!kernel.is_elementwise()) has_core_[index] = true;
      if (kernel.traits().fusing != Fusing::product) continue;
      const std::vector<int>& readers = readers_[kernel.after.stores[0].view.buffer];
      if (!readers.empty()) has_core_[readers[0]] = true;
    }
  }

  void run() {
    std::vector<bool> moved(list_.kernels.size());
    for (int index = static_cast<int>(list_.kernels.size()) - 1; index >= 0; --index) {
      moved[index] = move_to_first_reader(index);
      if (moved[index]) list_.kernels[index] = {};
    }
    list_.remove_kernels(moved);
    for (Kernel& kernel : list_.kernels) {
      tidy(kernel.before);
      tidy(kernel.after);
    }
  }

 private:
  bool move_to_first_reader(int index) {
    Kernel& producer = list_.kernels[index];
    if (producer.traits().fusing == Fusing::never || producer.pinned) return false;
    const int buffer = producer.after.stores[0].view.buffer;
    if (list_.buffers[buffer].assembled || readers_[buffer].empty()) return false;
    const auto home_of = [&](int reader) { return home_[reader]; };
    const int first = home_of(std::ranges::min(readers_[buffer], {}, home_of));
    const int last = home_of(std::ranges::max(readers_[buffer], {}, home_of));
    Kernel& consumer = list_.kernels[first];
    const std::optional<Reading> reading = sole_reading(consumer, buffer);
    if (!reading || consumer.pinned) return false;
    if (reading->stage->code.size() + producer.after.code.size() > kMaxInstructions) return false;

    const bool shared = first != last || roots_[buffer];
    const int64_t count = list_.buffers[buffer].count;
    const bool whole = is_permutation_of_whole(reading->view, count);
    const auto adopts = [&] {
      return whole && consumer.is_elementwise() &&
             adopt_core(producer, consumer, reading->view, shared);
    };
    if (producer.is_elementwise()) {
      const bool repeats = is_broadcast(reading->view) || reading->view.size() > count;
      if (!whole && (shared || repeats)) return false;
      if (has_core_[index] && has_core_[first]) return false;
      // A map over split axes, such as the gradient of pooling, may only fit the other way round.
      if (!inline_map(producer, *reading, shared) && (has_core_[first] || !adopts())) return false;
    } else if (!adopts()) {
      return false;
    }
    home_[index] = first;
    if (has_core_[index]) has_core_[first] = true;
    return true;
  }

  KernelList& list_;
  const std::vector<bool> roots_;
  const std::vector<std::vector<int>> readers_;
  std::vector<int> home_;  // The kernel that now holds each kernel's code.
  // A kernel has room for one core. A map that is due to become a product's epilogue counts as
  // having it, or else a sum of n products would keep all n alive instead of adding to one.
  std::vector<bool> has_core_;
};

}  // namespace

void fuse(KernelList& list) { Fusion(list).run(); }

}  // namespace weft::detail
