#include <weft/graph/format.h>
#include <weft/graph/memory.h>
#include <weft/graph/term.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/ir/lifetimes.h>
#include <weft/runtime/ir/verifier.h>

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// Calls `check` on each kernel in order, and adds the kernel's number to its errors.
template <class CheckKernel>
void for_each_kernel(const KernelList& list, const CheckKernel& check) {
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    try {
      check(list.kernels[index], index);
    } catch (const Error& error) {
      fail("kernel {} {}", index, error.what());
    }
  }
}

void verify_view(const View& view, const KernelList& list) {
  if (view.buffer < 0 || view.buffer >= std::ssize(list.buffers)) {
    fail("views buffer {}, which does not exist", view.buffer);
  }
  const Buffer& buffer = list.buffers[view.buffer];
  if (view.dtype != buffer.dtype) {
    fail("views buffer {}, which is {}, as {}", view.buffer, buffer.dtype, view.dtype);
  }
  if (view.size() == 0) return;
  const auto [lowest, highest] = reach_of(view);
  if (lowest < 0 || highest >= buffer.count) {
    fail("views elements {} to {} of buffer {}, which has {}", lowest, highest, view.buffer,
         buffer.count);
  }
}

void verify_operand_dtypes(const Instruction& function, const Stage& stage) {
  std::span<const int> values = function.operands();
  if (function.fn == ScalarFn::select) values = values.subspan(1);
  const DType dtype = stage.code[values[0]].dtype;
  const bool compares = info_of(function.fn).result == ScalarFnInfo::Result::boolean;
  const auto agrees = [&](int value) { return stage.code[value].dtype == dtype; };
  if (!std::ranges::all_of(values, agrees) ||
      function.dtype != (compares ? DType::boolean : dtype)) {
    fail("mixes dtypes in {}", info_of(function.fn).name);
  }
}

void verify_stage(const Stage& stage) {
  const auto require_value = [](int value, int64_t count) {
    if (value < 0 || value >= count) fail("uses value {} before it is computed", value);
  };
  const auto require_shape = [&](const View& view) {
    if (view.dims == stage.dims) return;
    fail("has a view of {} in a stage of {}", Shape(view.dims), Shape(stage.dims));
  };
  std::vector<int> picks(stage.loads.size());
  for (int value = 0; value < std::ssize(stage.code); ++value) {
    const Instruction& instruction = stage.code[value];
    for (const int operand : instruction.operands()) require_value(operand, value);
    if (instruction.kind == Instruction::Kind::apply) verify_operand_dtypes(instruction, stage);
    if (instruction.kind != Instruction::Kind::load) continue;
    const int load = instruction.args[0];
    if (load < 0 || load >= std::ssize(stage.loads)) fail("has no load {}", load);
    if (++picks[load] > 1) fail("picks load {} twice", load);
    if (stage.loads[load].dtype != instruction.dtype) fail("mixes dtypes in a load");
  }
  std::ranges::for_each(stage.loads, require_shape);
  for (const Store& store : stage.stores) {
    require_shape(store.view);
    require_value(store.value, std::ssize(stage.code));
    if (stage.code[store.value].dtype != store.view.dtype) fail("mixes dtypes in a store");
  }
  if (stage.result >= 0) require_value(stage.result, std::ssize(stage.code));
}

// Of the way in which it meets its body.
void verify_loop(const Loop& loop, const Kernel& kernel) {
  const KernelList& body = *loop.body;
  for (const Buffer& buffer : body.buffers) {
    const auto row_length = [&](const std::vector<View>& views, size_t first) {
      const View& matrix = views.at(first + buffer.index);
      return matrix.dtype == buffer.dtype ? matrix.dims.back() : -1;
    };
    int64_t count = buffer.count;
    if (buffer.kind == Buffer::Kind::variable) count = kernel.outputs.at(buffer.index).size();
    if (buffer.kind == Buffer::Kind::feed) count = row_length(kernel.operands, loop.carries);
    if (buffer.kind == Buffer::Kind::result) count = row_length(kernel.outputs, loop.carries);
    if (count != buffer.count) fail("does not fit a buffer of its body");
  }
  if (kernel.outputs.back().size() < body.arena_bytes) fail("has no room for its body's arena");
  try {
    verify(body);
  } catch (const Error& error) {
    fail("has a body in which {}", error.what());
  }
}

// What holds of every list, at every point.
void verify_form(const KernelList& list) {
  std::vector<bool> written(list.buffers.size());
  const auto is_computed = [](const Buffer& buffer) {
    return buffer.kind == Buffer::Kind::arena || buffer.kind == Buffer::Kind::result;
  };
  // An op may leave a buffer that it allocated unwritten.
  const auto require_written = [&](const View& view) {
    const Buffer& buffer = list.buffers[view.buffer];
    if (is_computed(buffer) && !buffer.assembled && view.size() > 0 && !written[view.buffer]) {
      fail("reads buffer {} before any kernel writes it", view.buffer);
    }
  };
  for_each_kernel(list, [&](const Kernel& kernel, size_t /*index*/) {
    for_each_view(kernel, [&](const View& view) { verify_view(view, list); });
    verify_stage(kernel.before);
    verify_stage(kernel.after);
    if (const auto* loop = std::get_if<Loop>(&kernel.core)) verify_loop(*loop, kernel);
    const bool has_stages = kernel.traits().fusing != Fusing::never;
    if (has_stages != kernel.outputs.empty() || has_stages == kernel.after.stores.empty()) {
      fail("does not write as its kind does");
    }
    for_each_read(kernel, require_written);
    for_each_write(kernel, [&](const View& view) {
      const Buffer& buffer = list.buffers[view.buffer];
      if (!is_computed(buffer) && buffer.kind != Buffer::Kind::variable) {
        fail("writes buffer {}, which is read-only", view.buffer);
      }
      written[view.buffer] = true;
    });
  });
  try {
    std::vector<View> roots = list.results;
    for (const Assignment& assignment : list.assignments) roots.push_back(assignment.value);
    for (const View& root : roots) {
      verify_view(root, list);
      require_written(root);
    }
  } catch (const Error& error) {
    fail("a result or an assignment {}", error.what());
  }
}

void verify_one_store(const KernelList& list) {
  std::vector<bool> written(list.buffers.size());
  for_each_kernel(list, [&](const Kernel& kernel, size_t /*index*/) {
    if (!kernel.before.stores.empty() || kernel.after.stores.size() > 1)
      fail("has more than one store");
    for_each_write(kernel, [&](const View& view) {
      if (list.buffers[view.buffer].assembled) return;
      if (written[view.buffer] || !list.is_whole(view)) {
        fail("is not the only writer of all of buffer {}", view.buffer);
      }
      written[view.buffer] = true;
    });
  });
}

void verify_updates_pending(const KernelList& list) {
  std::vector<bool> read(list.buffers.size());
  for_each_kernel(list, [&](const Kernel& kernel, size_t /*index*/) {
    for_each_read(kernel, [&](const View& view) { read[view.buffer] = true; });
    for_each_write(kernel, [&](const View& view) {
      if (list.buffers[view.buffer].kind == Buffer::Kind::variable) {
        fail("writes a variable before the list is scheduled");
      }
      if (read[view.buffer]) fail("writes buffer {} after it was read", view.buffer);
    });
  });
}

void verify_pruned(const KernelList& list) {
  const std::vector<bool> dead = list.kernels_not_needed_for(list.roots());
  for_each_kernel(list, [&](const Kernel& /*kernel*/, size_t index) {
    if (dead[index]) fail("is not needed");
  });
}

void verify_roots_separate(const KernelList& list) {
  for (int64_t index = 0; index < std::ssize(list.results); ++index) {
    const View& result = list.results[index];
    const Buffer& buffer = list.buffers[result.buffer];
    if (buffer.kind != Buffer::Kind::result || buffer.index != index || !list.is_whole(result)) {
      fail("result {} has no buffer of its own", index);
    }
  }
  std::vector<bool> taken(list.buffers.size());
  for (const auto& [variable, value] : list.assignments) {
    const bool in_arena = list.buffers[value.buffer].kind == Buffer::Kind::arena;
    if (!in_arena || taken[value.buffer] || !list.is_whole(value)) {
      fail("the assignment to buffer {} has no buffer of its own", variable);
    }
    taken[value.buffer] = true;
  }
}

void verify_scheduled(const KernelList& list) {
  if (!list.assignments.empty()) fail("an assignment is left in a scheduled list");
  const size_t fallible = list.fallible_length();
  for_each_kernel(list, [&](const Kernel& kernel, size_t index) {
    for_each_write(kernel, [&](const View& view) {
      if (index < fallible && list.buffers[view.buffer].kind == Buffer::Kind::variable) {
        fail("writes a variable, though kernel {} can still fail", fallible - 1);
      }
    });
  });
}

void verify_placed(const KernelList& list) {
  const auto begin_of = [&](int buffer) { return list.buffers[buffer].arena_offset; };
  const auto end_of = [&](int buffer) { return begin_of(buffer) + list.buffers[buffer].bytes(); };
  std::map<int64_t, int> alive_by_end;
  std::multimap<int64_t, int> alive_until;
  for (const auto& [buffer, first, last] : arena_lifetimes(list)) {
    while (!alive_until.empty() && alive_until.begin()->first < first) {
      alive_by_end.erase(end_of(alive_until.extract(alive_until.begin()).mapped()));
    }
    if (begin_of(buffer) < 0 || begin_of(buffer) % kAlignment != 0 ||
        end_of(buffer) > list.arena_bytes) {
      fail("buffer {} is misaligned, or lies outside the arena", buffer);
    }
    const auto above = alive_by_end.upper_bound(begin_of(buffer));
    if (above != alive_by_end.end() && begin_of(above->second) < end_of(buffer)) {
      fail("buffers {} and {} overlap in kernel {}", above->second, buffer, first);
    }
    alive_by_end.emplace(end_of(buffer), buffer);
    alive_until.emplace(last, buffer);
  }
}

}  // namespace

void verify(const KernelList& list) {
  verify_form(list);
  if (list.facts.contains({Fact::one_store})) verify_one_store(list);
  if (list.facts.contains({Fact::updates_pending})) verify_updates_pending(list);
  if (list.facts.contains({Fact::pruned})) verify_pruned(list);
  if (list.facts.contains({Fact::roots_separate})) verify_roots_separate(list);
  if (list.facts.contains({Fact::scheduled})) verify_scheduled(list);
  if (list.facts.contains({Fact::placed})) verify_placed(list);
}

}  // namespace weft::detail
