#pragma once

#include <weft/runtime/ir/stage.h>

#include <map>

namespace weft::detail {

/// The bits of a cast or a function whose operands in `code` are all constants. A back end supplies
/// it, so that a folded value is exactly what a kernel would have computed.
using ConstantFolder = uint64_t (*)(const Instruction& instruction,
                                    std::span<const Instruction> code);

/// Writes a stage's code. It folds constants, drops identities and merges equal instructions.
class StageBuilder {
 public:
  /// Continues `stage`. Loads from `buffers` that repeat one constant become that constant. Without
  /// `fold`, functions of constants stay as they are.
  StageBuilder(Stage stage, const std::vector<Buffer>& buffers, ConstantFolder fold = nullptr)
      : stage_(std::move(stage)), buffers_(buffers), fold_(fold) {}

  // Each returns the instruction that holds the value.
  int add(const Expr& expr);
  int load(View view);
  int cast(int value, DType dtype);
  int apply(ScalarFn fn, DType dtype, std::array<int, 3> args);

  /// Adds the code of `other`, which has the same shape, and returns where each of its values is.
  /// Those that have an entry in `given` are not added, but stand for that value.
  std::vector<int> add_code(const Stage& other, const std::map<int, int>& given = {});
  /// The same, with its stores and its result. What it loads of the stores so far, it takes from
  /// their values.
  void add_stage(const Stage& other, std::map<int, int> given = {});

  Stage& stage() { return stage_; }

 private:
  int constant(Number value, DType dtype);
  int emit(const Instruction& instruction);
  int intern(const Instruction& instruction);
  std::optional<double> float_constant(int value) const;
  std::optional<int> simplify(const Instruction& instruction);
  std::optional<int> expand_power(int base, double exponent);

  Stage stage_;
  const std::vector<Buffer>& buffers_;
  ConstantFolder fold_;
};

/// Merges equal loads and instructions, and drops those that no store or result needs.
void tidy(Stage& stage);

/// Rewrites each add-to store as a load, an addition and a plain store.
void expand_additions(Stage& stage, const std::vector<Buffer>& buffers);

}  // namespace weft::detail
