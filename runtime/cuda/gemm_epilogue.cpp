// A builder adds no instruction that a stage has already. So building what cuBLAS would do on top
// of the stage finds out whether the stage does the same.
#include <weft/graph/activation_terms.h>
#include <weft/runtime/cuda/gemm_epilogue.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>

namespace weft::detail::cuda {
namespace {

int find_instruction(const Stage& stage, Instruction::Kind kind) {
  return static_cast<int>(std::ranges::find(stage.code, kind, &Instruction::kind) -
                          stage.code.begin());
}

bool is_along_columns(const View& view) {
  return view.strides.back() == 1 && std::ranges::count(view.strides, 0) == view.rank() - 1;
}

class EpilogueFinder {
 public:
  EpilogueFinder(const Kernel& product, const std::vector<Buffer>& buffers)
      : stage_(product.after),
        buffers_(buffers),
        builder_(stage_, buffers),
        dtype_(product.operands[0].dtype) {}

  GemmEpilogue find() {
    GemmEpilogue found{find_instruction(stage_, Instruction::Kind::core)};
    if (!accept(found, {builder_.cast(found.value, dtype_)})) return found;
    for (const View& load : stage_.loads) {
      const bool is_bias = load.dtype == dtype_ && is_along_columns(load) &&
                           buffers_[load.buffer].kind != Buffer::Kind::iota;
      if (is_bias && accept(found, {biased(found.value, load), load})) break;
    }
    if (!accept(found, {activated(found.value, relu_of), found.bias, Activation::relu}) &&
        is_half(dtype_)) {
      // cuBLAS may take a tanh that is too coarse for f32.
      accept(found, {activated(found.value, tanh_gelu_of), found.bias, Activation::tanh_gelu});
    }
    return found;
  }

 private:
  int widened(int value) { return builder_.cast(value, arithmetic_dtype(dtype_)); }

  int biased(int value, const View& bias) {
    const std::array terms{widened(value), widened(builder_.load(bias)), 0};
    return builder_.cast(builder_.apply(ScalarFn::add, arithmetic_dtype(dtype_), terms), dtype_);
  }

  int activated(int value, Expr (*activation)(const Expr&)) {
    const std::vector<Buffer> input{{Buffer::Kind::arena, dtype_, 1}};
    StageBuilder alone({}, input);
    const int result = alone.add(activation(View::contiguous(0, dtype_, {})).cast(dtype_));
    const int load = find_instruction(alone.stage(), Instruction::Kind::load);
    return builder_.add_code(alone.stage(), {{load, value}})[result];
  }

  bool accept(GemmEpilogue& found, const GemmEpilogue& longer) const {
    if (longer.value >= std::ssize(stage_.code)) return false;
    Stage rest = stage_;
    rest.code[longer.value] = {Instruction::Kind::constant, dtype_};
    tidy(rest);
    if (find_instruction(rest, Instruction::Kind::core) < std::ssize(rest.code)) return false;
    found = longer;
    return true;
  }

  const Stage& stage_;
  const std::vector<Buffer>& buffers_;
  StageBuilder builder_;
  DType dtype_;
};

}  // namespace

GemmEpilogue epilogue_of(const Kernel& product, const std::vector<Buffer>& buffers) {
  return EpilogueFinder(product, buffers).find();
}

}  // namespace weft::detail::cuda
