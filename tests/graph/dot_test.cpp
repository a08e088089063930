#include <cstdlib>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Dot, DrawsTheForwardAndTheBackwardGraphApart) {
  const Node x = placeholder("x", {Dim::dynamic(1, 8), 3});
  const Node y = reduce_sum(sin(x));
  const std::string dot = to_dot({y, gradients(y, {x})[0]}, {.captions = {{y, "loss"}}});
  const size_t split = dot.find("cluster_backward");
  ASSERT_NE(split, std::string::npos);
  EXPECT_THAT(dot.substr(0, split),
              HasSubstr(R"(n1 [label="Sin\nf32 ([1..8], 3)\nsin at dot_test)"));
  EXPECT_THAT(dot.substr(0, split), HasSubstr(R"(n2 [label="loss\nReduceSum\nf32 ())"));
  EXPECT_THAT(dot.substr(split), HasSubstr(R"(Cos\nf32 ([1..8], 3)\ngradient of sin at)"));
  EXPECT_THAT(dot, HasSubstr("  n0 -> n1;\n  n1 -> n2;\n"));
  EXPECT_THAT(dot, HasSubstr("[style=dashed]"));
  EXPECT_THAT(to_dot({y}), Not(HasSubstr("backward")));
  EXPECT_ERROR(to_dot({x}, {.captions = {{y, "loss"}}}), "do not need the node with the caption");
}

TEST(Dot, GraphvizShowsNamesAsText) {
  if (std::system("dot -V 2>/dev/null") != 0) GTEST_SKIP() << "Graphviz is not installed";
  const Node x =
      placeholder("a\"]; n9 [label=\"<b>&lt;\\N\\", {}) + placeholder("größe\n\xff", {}) +
      // Too long a form, a surrogate, a code that XML forbids, and one above all of Unicode.
      placeholder("\xe0\x80\xbc \xed\xa0\x80 \xef\xbf\xbf \xf4\x90\x80\x80", {}) +
      placeholder(std::string(20000, 'w'), {});
  const TemporaryFolder folder;
  const std::string path = folder.write("graph.dot", to_dot({x}));
  ASSERT_EQ(std::system(("dot -Tsvg -O '" + path + "' 2>'" + path + ".log'").c_str()), 0);
  EXPECT_EQ(read_file(path + ".log"), "");
  const std::string svg = read_file(path + ".svg");
  EXPECT_THAT(svg, HasSubstr(R"(>a&quot;]; n9 [label=&quot;&lt;b&gt;&amp;lt;\N\</text>)"));
  EXPECT_THAT(svg, HasSubstr(R"(>größe\x0a\xff</text>)"));
  EXPECT_THAT(svg, HasSubstr(R"(>\xe0\x80\xbc \xed\xa0\x80 \xef\xbf\xbf \xf4\x90\x80\x80</text>)"));
  EXPECT_THAT(svg, Not(HasSubstr("<title>n9</title>")));
}

}  // namespace
}  // namespace weft
