#include "support/helpers.h"

namespace weft {
namespace {

TEST(Split, RefusesMorePartsThanAGraphCanHold) {
  for (const Dim& length : {Dim::dynamic(), Dim(0), Dim(int64_t{1} << 40)}) {
    EXPECT_ERROR(split(placeholder("x", {length}), int64_t{1} << 40), "the limit is 2^20");
  }
}

}  // namespace
}  // namespace weft
