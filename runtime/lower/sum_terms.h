#pragma once

#include <weft/graph/tape.h>

namespace weft::detail {

/// A part of a value that a loop sums over its steps.
struct SumTerm {
  enum class Kind : uint8_t {
    plain,
    product,    ///< Its sum is one product, whose depth takes in the steps.
    scattered,  ///< It is mostly zeros, so each step should add just the rest.
  };

  Kind kind;
  View value;
  const Request* product = nullptr;  ///< The one that made the buffer of `value`.
};

/// Takes values apart into the terms that they add up, through reshapes and casts.
class SumTerms {
 public:
  SumTerms(const Tape& tape, const Entries& entries);

  std::vector<SumTerm> of(const View& sum);

 private:
  std::optional<std::vector<View>> parts_of(const View& value) const;

  std::vector<const Request*> maker_;  // Per buffer, the last request that writes it.
  BufferSet is_taken_apart_;
};

}  // namespace weft::detail
