#pragma once

#include <weft/runtime/ir/kernel_list.h>

#include <string>

namespace weft::detail {

/// What to call each feed and each variable, by its index.
struct InputNames {
  std::vector<std::string> feeds;
  std::vector<std::string> variables;
};

/// The code of each kernel; then the results and assignments that no kernel writes in place yet;
/// and, once the list is placed, its arena.
std::string list_text(const KernelList& list, const InputNames& names);

/// The same with a bar before each line.
std::string inner_list_text(const KernelList& list, const InputNames& names);

}  // namespace weft::detail
