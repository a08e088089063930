#include <weft/graph/tape.h>

#include <algorithm>

namespace weft::detail {

View Tape::whole(int buffer) const {
  const ViewType& type = buffers[buffer].type;
  return View::contiguous(buffer, type.dtype, type.dims);
}

int64_t Tape::bytes_of(int buffer) const {
  const ViewType& type = buffers[buffer].type;
  return element_count(type.dims) * size_of(type.dtype);
}

BufferSet Tape::set_of(const std::vector<int>& members) const {
  BufferSet set(buffers.size());
  for (const int buffer : members) set[buffer] = true;
  return set;
}

Entries entries_for(const request::Loop& loop, const std::vector<View>& views) {
  const Tape& tape = *loop.tape;
  const BufferSet given = tape.set_of(loop.inputs.all());
  BufferSet needed(given.size());
  for (const View& view : views) needed[view.buffer] = true;
  const auto must_be_computed = [&](int buffer) { return needed[buffer] && !given[buffer]; };
  Entries entries;
  for (auto entry = tape.entries.rbegin(); entry != tape.entries.rend(); ++entry) {
    if (std::ranges::none_of(entry->writes, must_be_computed)) continue;
    entries.push_back(&*entry);
    for (const int buffer : entry->reads) needed[buffer] = true;
  }
  std::ranges::reverse(entries);
  return entries;
}

Entries entries_of(const request::Loop& loop) { return entries_for(loop, loop.outputs.all()); }

BufferSet read_by(const Tape& tape, const Entries& entries, const std::vector<View>& views) {
  BufferSet read(tape.buffers.size());
  for (const Tape::Entry* entry : entries) {
    for (const int buffer : entry->reads) read[buffer] = true;
  }
  for (const View& view : views) read[view.buffer] = true;
  return read;
}

void spread(const Entries& entries, BufferSet& set) {
  const auto is_member = [&](int buffer) -> bool { return set[buffer]; };
  for (const Tape::Entry* entry : entries) {
    if (std::ranges::none_of(entry->reads, is_member)) continue;
    for (const int buffer : entry->writes) set[buffer] = true;
  }
}

}  // namespace weft::detail
