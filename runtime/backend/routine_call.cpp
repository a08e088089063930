#include <weft/runtime/backend/routine_call.h>

namespace weft::detail {
namespace {

int64_t offset_of_item(const View& view, int batch_axes, int64_t item) {
  if (view.size() == 0) return 0;
  int64_t offset = 0;
  for (int axis = batch_axes - 1; axis >= 0; --axis) {
    offset += item % view.dims[axis] * view.strides[axis];
    item /= view.dims[axis];
  }
  return offset * size_of(view.dtype);
}

}  // namespace

int64_t count_tasks(const Kernel& routine) {
  const HostRoutine& call = std::get<Routine>(routine.core).call;
  int64_t count = call.pieces;
  for (int axis = 0; axis < call.batch_axes; ++axis) count *= routine.outputs[0].dims[axis];
  return count;
}

void run_tasks(const Kernel& routine, std::span<std::byte* const> starts, int64_t begin,
               int64_t end) {
  const HostRoutine& call = std::get<Routine>(routine.core).call;
  for (int64_t number = begin; number < end; ++number) {
    RoutineTask task{call.settings, number % call.pieces, routine.operands.size()};
    size_t index = 0;
    for_each_view(routine, [&](const View& view) {
      task.items[index] =
          starts[index] + offset_of_item(view, call.batch_axes, number / call.pieces);
      ++index;
    });
    call.function(task);
  }
}

}  // namespace weft::detail
