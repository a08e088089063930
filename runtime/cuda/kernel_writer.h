#pragma once

#include <weft/graph/format.h>
#include <weft/runtime/cuda/program.h>

#include <map>

namespace weft::detail::cuda {

/// For each axis of a nest, the name of its coordinate; empty where that is 0.
using Coordinates = std::vector<std::string>;

/// Writes one kernel. Sizes, strides and constants are arguments, so other shapes reuse its code.
/// No name that a user chose ever enters it.
class KernelWriter {
 public:
  explicit KernelWriter(Program& program) : program_(program) {}

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    body_ += fmt::format(text, std::forward<Args>(args)...) + '\n';
  }
  /// A name that is not in use yet.
  std::string fresh(char letter) { return fmt::format("{}{}", letter, names_++); }

  // Each gives an expression.
  std::string word(int64_t value);
  /// Of the type Index, which is as wide as the kernel's largest size needs.
  std::string size(int64_t value);
  /// To the view's first element.
  std::string pointer(const View& view);
  std::string offset(const View& view, const Coordinates& at);
  std::string element(const View& view, const Coordinates& at) {
    const std::string start = pointer(view);
    return fmt::format("{}[{}]", start, offset(view, at));
  }

  /// Declares the coordinates along `axes` of the element with this row-major number.
  void split(const std::string& number, const Extents& dims, const std::vector<int>& axes,
             Coordinates& at);

  /// Ends the threads beyond `count`, and calls the number of each other one `item`.
  void one_thread_each(int64_t count);

  /// Counts the view towards the kernel's effort, unless it has been counted already.
  void note_read(const View& view);
  void note_written(const View& view);
  /// For code that `write` adds, and whose reads and writes have been counted already.
  template <class Write>
  void without_effort(const Write& write) {
    const int64_t before = bytes_;
    write();
    bytes_ = before;
  }
  /// What was read or written so far is no longer in the cache.
  void forget_what_is_cached();

  /// Adds the kernel to the program. By default it has the blocks that `one_thread_each` needs.
  void launch(std::optional<int64_t> blocks = {});

  const Program& program() const { return program_; }

 private:
  Program& program_;
  Launch launch_;
  std::string body_;
  int names_ = 0;
  int64_t largest_size_ = 0;
  std::map<int, std::vector<View>> cached_;  // By their buffers.
  int64_t bytes_ = 0;
};

/// Of the steps from `first` on, which are independent launches, makes those with the same code
/// one. So the updates of many variables take a few launches.
void merge_equal_launches(std::vector<Program::Step>& steps, size_t first);

}  // namespace weft::detail::cuda
