#include <weft/runtime/passes/passes.h>

namespace weft::detail {

void prune(KernelList& list) { list.remove_kernels(list.kernels_not_needed_for(list.roots())); }

}  // namespace weft::detail
