#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/execution/saved_state.h>

#include "support/helpers.h"

namespace weft::detail {
namespace {

TEST(VariableVersions, AdvanceWithEveryWriteAndWithNothingElse) {
  const auto executor =
      std::make_shared<ExecutorState>(ExecutorOptions{}, cpu::make_backend(1), nullptr);
  const Node w = variable("w", vector_of({1, 2}));
  const Node divisor = placeholder("divisor", {}, DType::i64);
  const Node step = cast(1 / divisor, DType::f32);
  CompiledFunction reads(executor, Signature({}, {w * 2}, {}), CheckFinite::off);
  CompiledFunction updates(executor, Signature({divisor}, {}, {{w, w + step}}), CheckFinite::off);
  VariableStore& store = executor->variables;
  const Variable& stored = *store.bind({w})[0];
  const auto advances = [&](const std::function<void()>& action) {
    const int64_t before = stored.version;
    error_of(action);
    return stored.version > before;
  };
  Tensors results;
  const auto update = [&](int by) {
    updates.run(Tensors{Tensor::full({}, by, DType::i64)}, results);
  };

  EXPECT_TRUE(advances([&] { store.set(w, vector_of({3, 4})); }));
  EXPECT_TRUE(advances([&] { restore_state(store, state_of(store), {}); }));
  EXPECT_TRUE(advances([&] { update(1); }));
  EXPECT_FALSE(advances([&] { update(0); }));
  EXPECT_FALSE(advances([&] { reads.run({}, results); }));
  EXPECT_FALSE(advances([&] { store.get(w); }));
  EXPECT_FALSE(advances([&] { restore_state(store, {}, {.allow_missing = true}); }));
}

TEST(AnInitializer, MayStartFromAnotherVariable) {
  for (const char* name : {"a_before_it", "z_after_it"}) {
    Executor executor;
    int draws = 0;
    const Node online = variable("online", {2}, [&](auto&&...) {
      return vector_of({1, 1.0 * ++draws});
    });
    const Node target = variable(name, {2}, [&](auto&&...) { return executor.get(online); });
    const Node doubled =
        variable("doubled", {2}, [&](auto&&...) { return executor.evaluate(2 * target); });
    EXPECT_TRUE(is_near(executor.evaluate(online - target), vector_of({0, 0})));
    EXPECT_TRUE(is_near(executor.get(doubled), evaluate(2 * constant(executor.get(online)))));
  }
}

TEST(AnInitializer, KeepsItsOwnTensorWhenTheVariableChanges) {
  const Tensor start = vector_of({1, 2});
  const Node w = variable("w", {2}, [&](auto&&...) { return Tensor(start); });
  Executor().compile({}, {}, {{w, w + 1}})();
  EXPECT_TRUE(is_near(start, vector_of({1, 2})));
}

TEST(AnInitializer, ThatNeedsItselfIsAnError) {
  Executor executor;
  Node w;
  w = variable("w", {2}, [&](auto&&...) { return executor.get(w); });
  EXPECT_ERROR(executor.get(w), "the initializer of 'w' needs the value of that variable itself");
  executor.set(w, vector_of({1, 2}));
  EXPECT_TRUE(is_near(executor.get(w), vector_of({1, 2})));
}

TEST(AFirstValue, IsSharedByExecutorsUntilOneChangesIt) {
  const Node w = variable("w", vector_of({1, 2}));
  const std::unique_ptr<Backend> backend = cpu::make_backend(1);
  VariableStore one(*backend, 0);
  VariableStore other(*backend, 0);
  EXPECT_EQ(one.bind({w})[0]->tensor.address(), other.bind({w})[0]->tensor.address());

  const std::vector<std::function<void(Executor&)>> changes{
      [&](Executor& executor) {
        executor.compile({}, {}, {{w, w + 1}})();
      },
      [&](Executor& executor) {
        executor.set(w, vector_of({2, 3}));
      },
      [&](Executor& executor) {
        executor.restore({{"w", vector_of({2, 3})}});
      },
      [&](Executor& executor) {
        executor.load_weights({w}, {{"w", vector_of({2, 3})}});
      }};
  for (const auto& change : changes) {
    Executor executor;
    const Function doubled = executor.compile({}, {w * 2});
    EXPECT_TRUE(is_near(doubled()[0], vector_of({2, 4})));
    change(executor);
    EXPECT_TRUE(is_near(doubled()[0], vector_of({4, 6})));
    EXPECT_TRUE(is_near(Executor().get(w), vector_of({1, 2})));
  }
}

TEST(ARestoreBeforeCompile, HandsItsMemoryToTheVariable) {
  const std::unique_ptr<Backend> backend = cpu::make_backend(1);
  VariableStore store(*backend, 0);
  restore_state(store, {{"w", vector_of({1, 2})}}, {});
  const std::byte* waiting = store.with_contents(Access::Mode::read, [](const auto& contents) {
    return contents.waiting.by_name.at("w").bytes().data();
  });
  EXPECT_EQ(store.bind({variable("w", Tensor::zeros({2}))})[0]->tensor.address(), waiting);
}

}  // namespace
}  // namespace weft::detail
