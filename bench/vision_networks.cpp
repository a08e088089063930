#include "vision_networks.h"

#include "transformer.h"

namespace bench {

using namespace weft;

namespace {

constexpr int64_t kClasses = 1000;

int64_t channels_of(const Node& images) { return images.shape()[1].value(); }

// Makes a new convolution with a batch norm at each call.
class NormedConvolutions {
 public:
  explicit NormedConvolutions(nn::Pass& pass) : pass_(pass) {}

  Node operator()(const Node& x, int64_t channels, int64_t size, int64_t stride = 1,
                  int64_t groups = 1) {
    const std::string name = std::to_string(count_++);
    const nn::Conv2d convolve(
        name, channels_of(x), channels, size,
        {.stride = stride, .padding = size / 2, .groups = groups, .bias = false});
    return nn::BatchNorm(name + ".norm", channels)(convolve(x), pass_);
  }

 private:
  nn::Pass& pass_;
  int count_ = 0;
};

Node classified(const Node& features) {
  return nn::Linear("head", channels_of(features), kClasses)(reduce_mean(features, {2, 3}));
}

template <class Branch>
Node resnet(const Node& images, nn::Pass& pass, const std::array<int, 4>& blocks,
            const Branch& branch) {
  NormedConvolutions conv(pass);
  Node x = max_pool2d(relu(conv(images, 64, 7, 2)), 3, {.stride = 2, .padding = 1});
  for (int stage = 0; stage < std::ssize(blocks); ++stage) {
    for (int block = 0; block < blocks[stage]; ++block) {
      const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
      const Node y = branch(conv, x, 64 << stage, stride);
      x = relu(y + (y.shape() == x.shape() ? x : conv(x, channels_of(y), 1, stride)));
    }
  }
  return classified(x);
}

}  // namespace

Node resnet18(const Node& images, nn::Pass& pass) {
  const auto plain = [](NormedConvolutions& conv, const Node& x, int64_t width, int64_t stride) {
    return conv(relu(conv(x, width, 3, stride)), width, 3);
  };
  return resnet(images, pass, {2, 2, 2, 2}, plain);
}

Node resnet50(const Node& images, nn::Pass& pass) {
  const auto bottleneck = [](NormedConvolutions& conv, const Node& x, int64_t width,
                             int64_t stride) {
    const Node narrow = relu(conv(x, width, 1));
    return conv(relu(conv(narrow, width, 3, stride)), 4 * width, 1);
  };
  return resnet(images, pass, {3, 4, 6, 3}, bottleneck);
}

Node mobilenet_v2(const Node& images, nn::Pass& pass) {
  struct Stage {
    int64_t expansion;
    int64_t channels;
    int blocks;
    int64_t stride;
  };
  constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                               {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  const auto relu6 = [](const Node& x) { return clip(x, 0, 6); };
  NormedConvolutions conv(pass);
  Node x = relu6(conv(images, 32, 3, 2));
  for (const Stage& stage : kStages) {
    for (int block = 0; block < stage.blocks; ++block) {
      const int64_t wide = stage.expansion * channels_of(x);
      Node y = stage.expansion > 1 ? relu6(conv(x, wide, 1)) : x;
      y = relu6(conv(y, wide, 3, block == 0 ? stage.stride : 1, wide));
      y = conv(y, stage.channels, 1);
      x = block > 0 ? x + y : y;
    }
  }
  return classified(relu6(conv(x, 1280, 1)));
}

Node vit(const Node& images, nn::Pass& /*pass*/) {
  constexpr TransformerSize kSmall{.layers = 12, .width = 384, .heads = 6};
  constexpr int64_t kPatch = 16;
  const nn::Conv2d embed("patches", 3, kSmall.width, kPatch, {.stride = kPatch});
  const Node patches = swapaxes(flatten(embed(images), 2), 1, 2);
  const Node places =
      variable("places", {patches.shape()[1].value(), kSmall.width}, init::normal(0, 0.02));
  const Node features = transformer(patches + places, kSmall, attend_to_all);
  return nn::Linear("head", kSmall.width, kClasses)(reduce_mean(features, 1));
}

}  // namespace bench
