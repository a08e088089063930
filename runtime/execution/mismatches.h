#pragma once

#include <weft/graph/node.h>
#include <weft/graph/tensor.h>

#include <string>
#include <vector>

namespace weft::detail {

/// The differences between a state and the variables, gathered so that one error has them all.
class Mismatches {
 public:
  void missing(const std::string& name) { missing_.push_back(name); }
  void extra(const std::string& name) { extra_.push_back(name); }
  void compare(const Node& variable, const Shape& shape, DType dtype);

  void throw_if_any(std::string_view context) const;

 private:
  std::vector<std::string> missing_;
  std::vector<std::string> extra_;
  std::vector<std::string> misshapen_;
};

/// Throws unless `value` has the variable's shape and dtype.
void require_fit(const Node& variable, const Tensor& value, std::string_view context);

}  // namespace weft::detail
