#include <weft/runtime/backend/loop_addresses.h>

namespace weft::detail {

LoopAddresses::LoopAddresses(const Kernel& kernel) {
  const Loop& loop = std::get<Loop>(kernel.core);
  const std::vector<bool> used = loop.body->buffers_in_use();
  for (int index = 0; index < std::ssize(used); ++index) {
    const Buffer& buffer = loop.body->buffers[index];
    if (!used[index] || buffer.count == 0) continue;
    const auto add_rows_of = [&](const View& matrix) {
      const int64_t bytes = size_of(matrix.dtype);
      const int64_t row_bytes = loop.steps > 1 ? matrix.strides[0] * bytes : 0;
      all_.push_back({index, matrix.buffer, matrix.offset * bytes, row_bytes});
      if (row_bytes != 0) moving_.push_back(all_.back());
    };
    switch (buffer.kind) {
      case Buffer::Kind::arena:
        all_.push_back({index, kernel.outputs.back().buffer, buffer.arena_offset, 0});
        break;
      case Buffer::Kind::variable:
        all_.push_back({index, kernel.outputs[buffer.index].buffer, 0, 0});
        break;
      case Buffer::Kind::feed: add_rows_of(kernel.operands[loop.carries + buffer.index]); break;
      case Buffer::Kind::result: add_rows_of(kernel.outputs[loop.carries + buffer.index]); break;
      case Buffer::Kind::constant:
      case Buffer::Kind::iota: break;
    }
  }
}

void LoopAddresses::start(std::byte* const* outer, std::byte** body, int64_t row) const {
  for (const Place& place : all_)
    body[place.buffer] = outer[place.outer_buffer] + place.offset_bytes + row * place.row_bytes;
}

}  // namespace weft::detail
