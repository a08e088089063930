#pragma once

#include <weft/graph/op_context.h>
#include <weft/runtime/ir/list_text.h>
#include <weft/runtime/ir/verifier.h>
#include <weft/runtime/lower/recorder.h>
#include <weft/runtime/passes/passes.h>

#include "support/helpers.h"

namespace weft::detail {

/// A fixture that records a kernel list by hand, as an op would, and shows it after some passes.
class SmallList : public testing::Test {
 protected:
  View feed(const std::string& name, const Extents& dims, DType dtype = DType::f32) {
    names.feeds.push_back(name);
    return list.add_input(Buffer::Kind::feed, std::ssize(names.feeds) - 1, dims, dtype);
  }

  View stored(const std::string& name, const Extents& dims) {
    names.variables.push_back(name);
    return list.add_input(Buffer::Kind::variable, std::ssize(names.variables) - 1, dims,
                          DType::f32);
  }

  /// The list's text, which starts with a line break so that it reads well as a raw string.
  std::string after(std::initializer_list<Pass> passes) {
    verify(list);
    for (const Pass& pass : passes) {
      pass.run(list);
      verify(list);
    }
    return "\n" + list_text(list, names);
  }

  KernelList list;
  InputNames names;
  Recorder recorder{list, {.place = {.ranks = 2}}};
  OpContext ops{recorder, {.ranks = 2, .is_collective = true}};
};

}  // namespace weft::detail
