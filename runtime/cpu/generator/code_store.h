#pragma once

#include <weft/runtime/cpu/generator/product_program.h>
#include <weft/runtime/cpu/tile.h>

#include <map>
#include <memory>
#include <variant>

namespace weft::detail::cpu {

/// Runs a LaneProgram on rows x cols elements, of which there is at least one.
using GeneratedLoop = void (*)(const Tile* tiles, int64_t rows, int64_t cols);

/// The lanes of the vectors that code is to be generated for, or 0 if it is not to be: on other
/// processors, where the system forbids it, or where WEFT_GENERATE_CODE is 0.
int lanes_of_generated_code();

/// The generated loops of one plan. Their pages are written, and only then made executable.
class CodeStore {
 public:
  using Program = std::variant<LaneProgram, ProductProgram>;

  explicit CodeStore(int lanes) : lanes_(lanes) {}

  int lanes() const { return lanes_; }
  /// Whether there are enough registers for it.
  bool can_add(const LaneProgram& program) const;
  /// Returns the position of its loop. Equal programs share one.
  int64_t add(Program program);
  /// Ends the adding.
  void seal();

  /// Of a sealed store.
  GeneratedLoop loop_at(int64_t position) const {
    return reinterpret_cast<GeneratedLoop>(pages_.get() + position);
  }
  GeneratedBlocks blocks_at(int64_t position) const {
    return reinterpret_cast<GeneratedBlocks>(pages_.get() + position);
  }

 private:
  int lanes_;
  std::map<Program, int64_t> positions_;
  std::vector<uint8_t> code_;
  std::shared_ptr<uint8_t> pages_;
};

}  // namespace weft::detail::cpu
