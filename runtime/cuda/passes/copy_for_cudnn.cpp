#include <weft/runtime/cuda/library_call.h>
#include <weft/runtime/cuda/passes/passes.h>

namespace weft::detail::cuda {

void copy_for_cudnn(KernelList& list) {
  std::vector<Kernel> kernels;
  for (Kernel& kernel : list.kernels) {
    for (size_t index = 0; kernel.is<LibraryCall>() && index < kernel.operands.size(); ++index) {
      if (!needs_a_copy(kernel, index)) continue;
      View& operand = kernel.operands[index];
      const View copy = list.add_buffer(operand.dims, operand.dtype);
      kernels.push_back(copy_kernel(operand, copy, kernel.source));
      operand = copy;
    }
    kernels.push_back(std::move(kernel));
  }
  list.kernels = std::move(kernels);
}

}  // namespace weft::detail::cuda
