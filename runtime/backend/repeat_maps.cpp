#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/repeat_maps.h>
#include <weft/runtime/backend/row_runs.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

constexpr size_t kLongestRepeatingStage = 128;
constexpr size_t kMostRepeatingReaders = 12;
// Each value that is no longer stored may make another one cheap.
constexpr int kSweeps = 3;

class MapRepeater {
 public:
  explicit MapRepeater(KernelList& list) : list_(list), roots_(list.roots()) {
    for (const std::vector<int>& readers : list.readers())
      readers_.emplace_back(readers.begin(), readers.end());
  }

  void run() {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (int index = static_cast<int>(list_.kernels.size()) - 1; index >= 0; --index) {
        Kernel& kernel = list_.kernels[index];
        if (kernel.pinned) continue;
        Stage& stage = kernel.is_elementwise() ? kernel.after : kernel.before;
        for (size_t store = stage.stores.size(); store-- > 0;) {
          if (!try_storing_a_half(index, stage, store)) consider(index, stage, store);
        }
      }
    }
    std::erase_if(list_.kernels, [](const Kernel& kernel) {
      return kernel.is_elementwise() && kernel.after.stores.empty();
    });
  }

 private:
  // A stage as it would be, if it computed the value in place of loading it.
  struct Rewrite {
    int kernel;
    Stage* stage;
    Stage becomes;
  };

  // Returns whether the store has gone. If it has to stay, its readers may still do without it.
  bool consider(int producer, Stage& stage, size_t store) {
    const View stored = stage.stores[store].view;
    const Buffer& buffer = list_.buffers[stored.buffer];
    const std::set<int>& readers = readers_[stored.buffer];
    if (roots_[stored.buffer] || buffer.assembled || readers.size() > kMostRepeatingReaders ||
        !is_permutation_of_whole(stored, buffer.count)) {
      return false;
    }
    const Stage recipe = recipe_for(stage, store);
    std::vector<Rewrite> rewrites;
    bool can_go = true;
    for (const int reader : readers) {
      if (!add_rewrites(reader, stored.buffer, recipe, rewrites)) can_go = false;
    }
    Stage rest = stage;
    if (can_go) rest.stores.erase(rest.stores.begin() + static_cast<std::ptrdiff_t>(store));
    tidy(rest);
    rewrites.push_back({producer, &stage, std::move(rest)});
    if (bytes_moved(rewrites, true) >= bytes_moved(rewrites, false)) return false;
    for (Rewrite& rewrite : rewrites) apply(rewrite);
    return can_go;
  }

  // In the place of the f32 that it is widened to. Returns whether it does.
  bool try_storing_a_half(int producer, Stage& stage, size_t store) {
    const auto [wide, value, request] = stage.stores[store];
    const Instruction& widening = stage.code[value];
    if (widening.kind != Instruction::Kind::cast || wide.dtype != DType::f32) return false;
    const int half = widening.args[0];
    if (!is_half(stage.code[half].dtype) || stage.code[half].operands().empty() ||
        std::ranges::count(stage.stores, half, &Store::value) > 0) {
      return false;
    }
    View narrow = wide;
    narrow.dtype = stage.code[half].dtype;
    narrow.buffer = list_.add_buffer({list_.buffers[wide.buffer].count}, narrow.dtype).buffer;
    readers_.emplace_back();
    roots_.push_back(false);
    stage.stores.push_back({narrow, half});
    if (consider(producer, stage, store) || !readers_[narrow.buffer].empty()) return true;
    stage.stores.pop_back();
    return false;
  }

  // The code of one stored value, over its buffer's own order. It loads what else the stage stores.
  Stage recipe_for(const Stage& stage, size_t store) const {
    Stage recipe = stage;
    recipe.result = stage.stores[store].value;
    recipe.stores.clear();
    for (const auto& [view, value, request] : stage.stores) {
      const Instruction& made = stage.code[value];
      if (value >= recipe.result || made.operands().empty() || list_.buffers[view.buffer].assembled)
        continue;
      recipe.code[value] = {
          Instruction::Kind::load, view.dtype, {}, {static_cast<int>(recipe.loads.size())}};
      recipe.loads.push_back(view);
    }
    tidy(recipe);
    const std::vector<int> order = memory_order(stage.stores[store].view);
    for (View& load : recipe.loads) load = load.transpose(order);
    return recipe;
  }

  // Returns whether the kernel could do without the buffer.
  bool add_rewrites(int reader, int buffer, const Stage& recipe,
                    std::vector<Rewrite>& rewrites) const {
    Kernel& kernel = list_.kernels[reader];
    if (kernel.pinned || std::ranges::count(kernel.operands, buffer, &View::buffer) > 0)
      return false;
    std::vector<Rewrite> own;
    for (Stage* stage : {&kernel.before, &kernel.after}) {
      if (std::ranges::count(stage->loads, buffer, &View::buffer) == 0) continue;
      std::optional<Stage> becomes = with_recipe(*stage, buffer, recipe);
      if (!becomes) return false;
      own.push_back({reader, stage, std::move(*becomes)});
    }
    std::ranges::move(own, std::back_inserter(rewrites));
    return true;
  }

  // Nothing unless the stage has one load of the buffer, which repeats no element.
  std::optional<Stage> with_recipe(const Stage& stage, int buffer, Stage recipe) const {
    const auto load = std::ranges::find(stage.loads, buffer, &View::buffer);
    if (std::ranges::count(stage.loads, buffer, &View::buffer) > 1 || is_broadcast(*load) ||
        load->size() > list_.buffers[buffer].count) {
      return std::nullopt;
    }
    for (View& view : recipe.loads) {
      const std::optional<View> composed = compose(view, *load);
      if (!composed) return std::nullopt;
      view = *composed;
    }
    const auto picks_it = [&](const Instruction& instruction) {
      return instruction.kind == Instruction::Kind::load &&
             instruction.args[0] == load - stage.loads.begin();
    };
    const auto loading = std::ranges::find_if(stage.code, picks_it) - stage.code.begin();
    StageBuilder builder({stage.dims}, list_.buffers);
    const int value = builder.add_code(recipe)[recipe.result];
    builder.add_stage(stage, {{static_cast<int>(loading), value}});
    if (builder.stage().code.size() > kLongestRepeatingStage) return std::nullopt;
    return std::move(builder.stage());
  }

  // Sibling reductions will read their inputs in one pass, so a load is free if one of those has
  // it.
  bool is_read_anyway(const View& load, int reader, const std::vector<Rewrite>& rewrites) const {
    const auto has_it = [&](int other) {
      const Kernel& kernel = list_.kernels[other];
      return are_sibling_reductions(list_.kernels[reader], kernel) &&
             std::ranges::count(rewrites, other, &Rewrite::kernel) == 0 &&
             std::ranges::count(kernel.before.loads, load) > 0;
    };
    const std::set<int>& readers = readers_[load.buffer];
    return readers.size() <= kMostRepeatingReaders && std::ranges::any_of(readers, has_it);
  }

  int64_t bytes_moved(const std::vector<Rewrite>& rewrites, bool afterwards) const {
    const auto stage_of = [&](const Rewrite& rewrite) -> const Stage& {
      return afterwards ? rewrite.becomes : *rewrite.stage;
    };
    int64_t bytes = 0;
    for (const Rewrite& own : rewrites) {
      for (const Store& store : stage_of(own).stores)
        bytes += bytes_behind(store.view, list_.buffers);
      for (const View& load : stage_of(own).loads) {
        const auto has_it_first = [&](const Rewrite& other) {
          const Stage& its = stage_of(other);
          const bool has_it = (&other < &own && std::ranges::count(its.loads, load) > 0) ||
                              std::ranges::count(its.stores, load, &Store::view) > 0;
          return has_it &&
                 are_sibling_reductions(list_.kernels[own.kernel], list_.kernels[other.kernel]);
        };
        if (std::ranges::none_of(rewrites, has_it_first) &&
            !is_read_anyway(load, own.kernel, rewrites))
          bytes += bytes_behind(load, list_.buffers);
      }
    }
    return bytes;
  }

  void apply(Rewrite& rewrite) {
    const Kernel& kernel = list_.kernels[rewrite.kernel];
    for_each_read(kernel, [&](const View& view) { readers_[view.buffer].erase(rewrite.kernel); });
    *rewrite.stage = std::move(rewrite.becomes);
    for_each_read(kernel, [&](const View& view) { readers_[view.buffer].insert(rewrite.kernel); });
  }

  KernelList& list_;
  std::vector<bool> roots_;
  std::vector<std::set<int>> readers_;
};

}  // namespace

void repeat_maps(KernelList& list) { MapRepeater(list).run(); }

}  // namespace weft::detail
