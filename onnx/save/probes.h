// An op works out its kernels for fixed shapes only. To write one whose shapes are dynamic, it is
// tried on several, and each number in its kernels is matched to a formula of the dynamic lengths.
#pragma once

#include <weft/graph/op.h>
#include <weft/onnx/save/graph_writer.h>

namespace weft::detail::onnx {

/// One number, in each of the probes.
using Series = std::vector<int64_t>;

class Probes {
 public:
  /// Throws if the op does not take these fixed inputs.
  using Trial = std::function<void(const ShapeContext&)>;

  /// There is one probe if all that `node` depends on is fixed.
  Probes(GraphWriter& writer, const Node& node, const Trial& trial);

  /// Calls `use` with the types of the inputs in each probe.
  void for_each(const Trial& use) const;

  /// Throws if no sum or product of the lengths gives `series`.
  Count formula_for(const Series& series);

  /// The value of an input. Lengths that the op needs to be equal may broadcast, so it is expanded.
  Value input(size_t index);
  bool may_broadcast(size_t input) const;

  [[noreturn]] static void refuse();

 private:
  /// A dynamic length of an input, or an element of one that holds sizes.
  struct Unknown {
    size_t input;
    int64_t index;
    bool is_element;
    int64_t least;
    size_t group = 0;  ///< Those of a group must be equal.
  };
  struct Formula {
    Series series;
    std::function<Count()> write;
  };
  /// A value for each unknown.
  using Choice = std::vector<int64_t>;

  void find_unknowns();
  int64_t common_length() const;
  /// The unknowns with a bit in `members` have this value, and the others the common length.
  Choice with_some_at(uint32_t members, int64_t value) const;
  void find_groups(const Trial& trial);
  void choose_probes(const Trial& trial);
  void with_types(const Choice& choice, const Trial& use) const;
  bool passes(const Choice& choice, const Trial& trial) const;
  bool may_broadcast(const Unknown& unknown) const;
  Count value_of(const Unknown& unknown);
  Count value_of_group(size_t group);
  std::optional<Formula> fit(const Series& series) const;
  std::optional<Formula> fit_line(const Series& series) const;

  GraphWriter& writer_;
  Node node_;
  std::vector<Unknown> unknowns_;
  size_t groups_ = 0;
  std::vector<Choice> probes_;
  std::vector<Formula> known_;
};

}  // namespace weft::detail::onnx
