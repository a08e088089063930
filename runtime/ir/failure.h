#pragma once

#include <weft/graph/error.h>

namespace weft::detail {

/// The error of a check for `Fault::non_finite_result`, after which the executor searches for the
/// op at fault.
class NonFiniteResult : public Error {
 public:
  explicit NonFiniteResult(const Error& error) : Error(error) {}
};

}  // namespace weft::detail
