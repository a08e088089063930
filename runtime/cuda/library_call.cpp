#include <weft/graph/format.h>
#include <weft/runtime/cuda/library_call.h>
#include <weft/runtime/cuda/program.h>

#include <algorithm>

namespace weft::detail::cuda {
namespace {

// The operands of attention and of its gradients.
constexpr size_t kMask = 3;
constexpr size_t kOutput = 4;
constexpr size_t kSoftmax = 5;
constexpr size_t kGradient = 6;

const library::Call& call_of(const Kernel& kernel) {
  return std::get<LibraryCall>(kernel.core).call;
}

// The forward call, also for its gradients. Null for a convolution.
const library::Attention* attention_of(const Kernel& kernel) {
  const auto* gradients = std::get_if<library::AttentionGradients>(&call_of(kernel));
  return gradients != nullptr ? &gradients->forward
                              : std::get_if<library::Attention>(&call_of(kernel));
}

bool is_whole_packs(int64_t elements, DType dtype) { return elements * size_of(dtype) % 16 == 0; }

// cuDNN tells a layout from the strides, even those of axes of length 1.
View with_all_strides(View view) {
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.dims[axis] > 1) continue;
    view.strides[axis] = axis + 1 < view.rank() ? view.strides[axis + 1] * view.dims[axis + 1] : 1;
  }
  return view;
}

// The leading axes merge so that the call's results need no copy.
std::optional<View> as_heads(const View& view, const library::Call& call) {
  const Extents& dims = view.dims;
  const int64_t matrices = element_count({dims.begin(), dims.end() - 2});
  const bool is_forward = std::holds_alternative<library::Attention>(call);
  const int64_t heads = view.rank() < 4 ? 1 : is_forward ? matrices / dims[0] : dims.end()[-3];
  const std::optional<View> merged =
      view.reshape({matrices / heads, heads, dims.end()[-2], dims.back()});
  if (!merged) return std::nullopt;
  return with_all_strides(*merged);
}

std::optional<DnnCall> convolution_call(library::Convolution call, const Kernel& kernel) {
  std::vector<View> tensors;
  const bool is_a_line = call.stride.size() == 1;
  for (const View& view :
       call.in_order(kernel.operands[0], kernel.operands[1], kernel.outputs[0])) {
    const View image =
        is_a_line ? *view.reshape({view.dims[0], 1, view.dims[1], view.dims[2]}) : view;
    tensors.push_back(with_all_strides(image).move_axis(image.rank() - 1, 1));
  }
  if (is_a_line) {
    call = {call.gives, {1, call.stride[0]}, {0, call.padding[0]}, {1, call.dilation[0]}};
  }
  // After an output padding, x may have room for more windows than y.
  for (size_t axis = 0; axis < call.stride.size(); ++axis) {
    const auto length_of = [&](size_t tensor) { return tensors[tensor].dims[axis + 2]; };
    const int64_t room =
        length_of(0) + 2 * call.padding[axis] - call.dilation[axis] * (length_of(1) - 1) - 1;
    if (room < 0 || room / call.stride[axis] + 1 != length_of(2)) return std::nullopt;
  }
  return DnnCall{call, tensors};
}

std::optional<DnnCall> attention_call(const library::Attention& call, const Kernel& kernel) {
  const std::vector<View>& operands = kernel.operands;
  std::vector<View> views(operands.begin(), operands.begin() + kMask);
  // cuDNN does not say what a query gets that sees no key.
  const bool some_see_nothing = call.causal && views[0].dims.end()[-2] > views[1].dims.end()[-2];
  if (!is_half(views[0].dtype) || call.has_mask || some_see_nothing) return std::nullopt;

  const bool is_forward = std::holds_alternative<library::Attention>(call_of(kernel));
  views.push_back(is_forward ? library::Attention::output_in(kernel.outputs[0])
                             : operands[kOutput]);
  Extents column = views[0].dims;
  column.back() = 1;
  const View& softmax = is_forward ? kernel.outputs[1] : operands[kSoftmax];
  views.push_back(View::contiguous(softmax.buffer, softmax.dtype, column));
  if (!is_forward) {
    views.push_back(operands[kGradient]);
    const std::array gradients = library::AttentionGradients::parts_of(
        kernel.outputs[0], {views[0].dims, views[1].dims, views[2].dims});
    views.insert(views.end(), gradients.begin(), gradients.end());
  }
  for (View& view : views) view = as_heads(view, call_of(kernel)).value();
  return DnnCall{call_of(kernel), views};
}

// No operand needs a copy.
std::optional<DnnCall> dnn_call_of(const Kernel& kernel) {
  if (const library::Attention* attention = attention_of(kernel))
    return attention_call(*attention, kernel);
  return convolution_call(std::get<library::Convolution>(call_of(kernel)), kernel);
}

// A causal mask hides whole blocks, which cuDNN skips.
int64_t flops_of(const Kernel& kernel) {
  const int64_t all = kernel.traits().cost(kernel).flops;
  const library::Attention* attention = attention_of(kernel);
  if (attention == nullptr || !attention->causal) return all;
  const int64_t keys = kernel.operands[1].dims.end()[-2];
  return all / keys * (keys - kernel.operands[0].dims.end()[-2] / 2);
}

}  // namespace

bool needs_a_copy(const Kernel& kernel, size_t operand) {
  const View& view = kernel.operands[operand];
  const bool is_aligned = is_whole_packs(view.offset, view.dtype);
  if (std::holds_alternative<library::Convolution>(call_of(kernel)))
    return !is_aligned || !view.is_contiguous();
  if (operand == kMask || operand == kSoftmax || (is_aligned && view.is_contiguous())) return false;
  const std::optional<View> heads = as_heads(view, call_of(kernel));
  const auto suits = [&](int64_t stride) {
    return stride > 0 && is_whole_packs(stride, view.dtype);
  };
  return !is_aligned || !heads || heads->strides.back() != 1 ||
         !std::all_of(heads->strides.begin(), heads->strides.end() - 1, suits);
}

std::optional<DnnCall> dnn_call_for(const Offer& offer) {
  Kernel kernel{LibraryCall{offer.call}, offer.views};
  for (size_t index = 0; index < offer.views.size(); ++index) {
    View& view = kernel.operands[index];
    if (view.size() == 0) return std::nullopt;
    if (needs_a_copy(kernel, index)) view = View::contiguous(-1, view.dtype, view.dims);
  }
  for (const auto& [dims, dtype] : offer.results)
    kernel.outputs.push_back(View::contiguous(-1, dtype, dims));
  return dnn_call_of(kernel);
}

void emit(const LibraryCall& core, Kernel& kernel, Program& program) {
  const View result = kernel.outputs[0];
  if (!program.is_disposable(result))
    kernel.outputs[0] = program.temporary(result.dims, result.dtype);
  const DnnCall call = dnn_call_of(kernel).value();
  const std::shared_ptr<DnnPlan> plan = program.common.dnn_plans.of(call);
  if (plan == nullptr) fail("cuDNN declines the {} that it took before", name_of(core.call));
  const View workspace = program.temporary({plan->workspace_bytes()}, DType::u8);

  // The workspace counts as written once and read once.
  Effort effort{2 * workspace.size(), flops_of(kernel), result.dtype};
  for (const View& tensor : call.tensors) effort.bytes += bytes_behind(tensor, program.buffers);
  std::vector<std::byte*> addresses(call.tensors.size());
  const auto queue = [=, tensors = call.tensors](const Addresses& at) mutable {
    for (size_t index = 0; index < tensors.size(); ++index)
      addresses[index] = at.of(tensors[index]);
    plan->run(addresses, at.of(workspace));
  };
  program.add(queue, effort);
  if (kernel.outputs[0] != result)
    emit_map(copy_kernel(kernel.outputs[0], result, {}).after, program);
}

}  // namespace weft::detail::cuda
