#include "support/small_list.h"

namespace weft::detail {
namespace {

class Placing : public SmallList {
 protected:
  // Of a chain of four maps.
  std::string arena_after(const Pass& pass) {
    View value = feed("x", {16});
    for (int link = 0; link < 4; ++link) value = ops.map({16}, exp(Expr(value)));
    list.results = {value};
    const std::string text = after({kSeparateRoots, kSchedule, pass});
    return text.substr(text.find("\narena"));
  }
};

TEST_F(Placing, ReusesTheMemoryOfDeadBuffers) {
  EXPECT_EQ(arena_after(kPlace), R"(
arena:
  b1: 16 f32 at bytes 0 to 64, in kernels 0 to 1
  b2: 16 f32 at bytes 64 to 128, in kernels 1 to 2
  b3: 16 f32 at bytes 0 to 64, in kernels 2 to 3
)");
  EXPECT_EQ(list.arena_bytes, 128);
}

TEST_F(Placing, CanKeepAllBuffersApart) {
  EXPECT_EQ(arena_after(kPlaceApart), R"(
arena:
  b1: 16 f32 at bytes 0 to 64, in kernels 0 to 1
  b2: 16 f32 at bytes 64 to 128, in kernels 1 to 2
  b3: 16 f32 at bytes 128 to 192, in kernels 2 to 3
)");
  EXPECT_EQ(list.arena_bytes, 192);
}

}  // namespace
}  // namespace weft::detail
