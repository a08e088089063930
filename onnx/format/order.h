#pragma once

#include <weft/onnx/format/model.h>

#include <set>

namespace weft::detail::onnx {

/// Puts each operation of `graph` and of its subgraphs behind those that it reads from, and returns
/// the names that are read but not defined. Throws for a cycle, or a name that is defined twice.
std::set<std::string> sort_operations(Graph& graph);

}  // namespace weft::detail::onnx
