// Where the buffers of a loop's body are in each step, whatever the back end.
#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

class LoopAddresses {
 public:
  /// Where one buffer of the body lies in a buffer of the list around the loop.
  struct Place {
    int buffer;
    int outer_buffer;
    int64_t offset_bytes;
    int64_t row_bytes;  ///< 0 unless it moves from step to step.
  };

  explicit LoopAddresses(const Kernel& kernel);

  const std::vector<Place>& places() const { return all_; }

  /// Fills in `body` for the step at `row`, from the addresses of the list around the loop. It
  /// leaves the body's constants out.
  void start(std::byte* const* outer, std::byte** body, int64_t row) const;
  /// Moves them on by so many rows.
  void advance(std::byte** body, int64_t rows) const {
    for (const Place& place : moving_) body[place.buffer] += rows * place.row_bytes;
  }

 private:
  std::vector<Place> all_;
  std::vector<Place> moving_;
};

}  // namespace weft::detail
