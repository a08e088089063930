#include <weft/graph/term.h>
#include <weft/runtime/ir/stage.h>

#include <algorithm>
#include <cstring>

namespace weft::detail {
namespace {

size_t arity(const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::apply) return info_of(instruction.fn).arity;
  return instruction.kind == Instruction::Kind::cast ? 1 : 0;
}

}  // namespace

std::span<int> Instruction::operands() { return {args.data(), arity(*this)}; }
std::span<const int> Instruction::operands() const { return {args.data(), arity(*this)}; }

std::vector<View*> views_of(Stage& stage) {
  std::vector<View*> views;
  for (Store& store : stage.stores) views.push_back(&store.view);
  for (View& load : stage.loads) views.push_back(&load);
  return views;
}

int64_t bytes_behind(const View& view, const std::vector<Buffer>& buffers) {
  const Buffer& buffer = buffers[view.buffer];
  if (buffer.kind == Buffer::Kind::iota) return 0;
  int64_t count = 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) count *= view.dims[axis];
  }
  return std::min(count, buffer.count) * size_of(view.dtype);
}

View widest_load(const Stage& stage, const std::vector<Buffer>& buffers) {
  View lead = View::contiguous(-1, DType::f32, stage.dims);
  int64_t widest = 0;
  for (const View& load : stage.loads) {
    int64_t bytes = buffers[load.buffer].kind == Buffer::Kind::iota ? 0 : size_of(load.dtype);
    for (int axis = 0; axis < load.rank(); ++axis) {
      if (load.strides[axis] != 0) bytes *= load.dims[axis];
    }
    if (bytes > widest) lead = load;
    widest = std::max(widest, bytes);
  }
  return lead;
}

std::optional<View> plain_store(const Stage& stage) {
  const bool is_plain = stage.code.size() == 1 && stage.stores.size() == 1 &&
                        stage.stores[0].request == Write::replace;
  return is_plain ? std::optional(stage.stores[0].view) : std::nullopt;
}

std::optional<View> converted_load(const Stage& stage) {
  const bool converts = stage.code.size() == 2 && stage.loads.size() == 1 &&
                        stage.code[1].kind == Instruction::Kind::cast;
  return converts ? std::optional(stage.loads[0]) : std::nullopt;
}

std::optional<View> widened_load(const Stage& stage) {
  const std::optional<View> load = converted_load(stage);
  return load && is_half(load->dtype) && stage.code[1].dtype == DType::f32 ? load : std::nullopt;
}

Stage core_stage(const Extents& dims, DType dtype) {
  return {.dims = dims, .code = {{Instruction::Kind::core, dtype}}, .result = 0};
}

Tensor constant_of(const Instruction& instruction) {
  Tensor scalar = Tensor::empty({}, instruction.dtype);
  std::memcpy(scalar.bytes().data(), &instruction.bits, scalar.bytes().size());
  return scalar;
}

}  // namespace weft::detail
