// Reads and writes strided views of buffers, which ONNX knows only as whole tensors.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/onnx/save/probes.h>

namespace weft::detail::onnx {

using SeriesList = std::vector<Series>;

/// From a list for each probe, a series for each place in the lists.
SeriesList series_of(const std::vector<Extents>& lists);

/// One view, in each of the probes.
struct Views {
  explicit Views(const std::vector<View>& each);

  int buffer;
  DType dtype;
  Series offset;
  SeriesList dims;
  SeriesList strides;
};

/// A value with the shape that it has in each probe.
struct Shaped {
  Value value;
  SeriesList dims;
};

class Buffers {
 public:
  Buffers(Emitter& emit, std::function<Count(const Series&)> formula_for, size_t probes)
      : emit_(emit), formula_for_(std::move(formula_for)), probes_(probes) {}

  /// Adds the next buffer. `make` runs when that is first needed.
  void add(SeriesList dims, std::function<Value()> make);
  void add(const Shaped& whole);
  size_t count() const { return buffers_.size(); }

  /// The elements of a view, in a shape that broadcasts to its own.
  Shaped read_distinct(const Views& view);
  Shaped read(const Views& view) { return expanded(read_distinct(view), view.dims); }
  /// `value` must have the view's shape.
  void write(const Views& view, const Shaped& value, Write how);

  Shaped reshaped(const Shaped& x, const SeriesList& dims);
  Shaped expanded(const Shaped& x, const SeriesList& dims);
  /// The shape that both broadcast to.
  SeriesList broadcast(SeriesList a, SeriesList b) const;
  Series product(std::span<const Series> factors) const;
  Counts counts(const SeriesList& dims) const;
  Series steady(int64_t number) const { return Series(probes_, number); }

 private:
  struct Buffer {
    SeriesList dims;
    std::function<Value()> make;
  };

  Shaped whole(int buffer);
  /// The axes that move, the slowest first, if the view has each element of its buffer once.
  std::optional<std::vector<size_t>> covering_order(const Views& view) const;
  /// Of each element in its buffer, with length 1 along the axes that do not move.
  Shaped positions(const Views& view);

  Emitter& emit_;
  std::function<Count(const Series&)> formula_for_;
  size_t probes_;
  std::vector<Buffer> buffers_;
};

}  // namespace weft::detail::onnx
