#pragma once

#include <weft/graph/tensor.h>
#include <weft/graph/updates.h>
#include <weft/runtime/communicator.h>
#include <weft/runtime/device.h>
#include <weft/runtime/function.h>

#include <map>
#include <string>
#include <utility>

namespace weft {

namespace detail {
struct ExecutorState;
}

/// Where a NaN or an infinity fails a step. No variable has changed then, and the error names the
/// op that made it.
enum class CheckFinite : uint8_t {
  off,
  results,   ///< In an output or in a variable's new value. Those that get masked are no fault.
  every_op,  ///< In any value but a constant. Each step then computes its graph twice.
};

struct ExecutorOptions {
  Device device = Device::cpu();
  int threads = 0;            ///< 0 is one for each processor that the process has to itself.
  uint64_t seed = 0;          ///< For initializers and random streams.
  bool lazy_reshape = true;   ///< Off: every reshape copies.
  bool reuse_buffers = true;  ///< Off: every value has memory of its own.
  bool fuse = true;           ///< Off: every kernel that an op issues runs by itself.
  CheckFinite check_finite = CheckFinite::off;
  Communicator communicator = {};
  /// The most bytes that each function's arena may have, or 0 for no limit. To stay within it, a
  /// step computes values again instead of keeping them.
  int64_t memory_budget = 0;
  /// The most bytes that the executor keeps of what it derives from weights that a function does
  /// not update, such as their packed form. What does not fit is made again in each call.
  int64_t derived_budget = int64_t{256} << 20;
  bool winograd = true;  ///< Off: every 3 x 3 convolution is a plain sum of products.
};

struct RestoreOptions {
  bool allow_missing = false;  ///< Variables without an entry keep their value.
  bool allow_extra = false;    ///< Entries without a variable are ignored.
};

/// For a weight that a file has under two names: the second name, and that of the variable.
using TiedNames = std::map<std::string, std::string>;

struct LoadOptions {
  bool allow_missing = false;     ///< Variables without an entry keep their value.
  bool allow_extra = false;       ///< Entries without a variable are ignored.
  std::string strip_prefix = {};  ///< Is taken off the entries' names that start with it.
  TiedNames tied = {};
};

/// Each list of names is sorted.
struct LoadReport {
  std::vector<std::string> loaded = {};
  std::vector<std::string> missing = {};
  std::vector<std::string> extra = {};
};

struct WeightsOptions {
  TiedNames tied = {};
};

/// Variables' values by name.
using State = std::map<std::string, Tensor>;

/// Placeholders and their values.
using Feeds = std::vector<std::pair<Node, Tensor>>;

/// Owns a device and the values of variables, and compiles graphs into functions that run there.
class Executor {
 public:
  Executor() : Executor(ExecutorOptions{}) {}
  explicit Executor(const ExecutorOptions& options);
  Executor(Executor&&) noexcept = default;
  Executor& operator=(Executor&&) noexcept = default;

  /// A function from the placeholders `inputs` to `outputs`, which also applies `updates`.
  Function compile(const std::vector<Node>& inputs, const std::vector<Node>& outputs,
                   const Updates& updates = {}, SourceLocation location = SourceLocation::here());

  /// Compiles and runs once.
  Tensor evaluate(const Operand& node, const Feeds& feeds = {});

  // These copy: later steps do not change what they were given or what they returned.
  Tensor get(const Node& variable) const;
  void set(const Node& variable, const Tensor& value);
  State state() const;

  /// Throws, and changes nothing, if entries are missing, extra or misshapen. Before the first
  /// `compile` the variables are not known: entries are then kept for them, and that call reports
  /// the missing and the misshapen.
  void restore(const State& state, const RestoreOptions& options = {});

  /// Sets the variables that `nodes` depend on, compiled or not, and converts between float types.
  /// Throws, and changes nothing, if entries are missing, extra or misshapen, or if none matches.
  /// It takes over the memory of tensors that nothing else holds.
  LoadReport load_weights(const std::vector<Node>& nodes, State state,
                          const LoadOptions& options = {},
                          SourceLocation location = SourceLocation::here());
  /// The values of those variables, and so no optimizer's state and no random streams.
  State weights(const std::vector<Node>& nodes, const WeightsOptions& options = {},
                SourceLocation location = SourceLocation::here()) const;

 private:
  detail::ExecutorState& shared() const;

  std::shared_ptr<detail::ExecutorState> state_;
};

/// Evaluates `node` on a fresh executor.
Tensor evaluate(const Operand& node, const Feeds& feeds = {});

}  // namespace weft
