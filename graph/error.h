#pragma once

#include <stdexcept>

namespace weft {

/// The one exception type that Weft throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weft
