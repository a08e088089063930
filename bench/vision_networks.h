// Published networks for images, at their real sizes and with random weights.
#pragma once

#include <weft/weft.h>

namespace bench {

// Each maps (batch, 3, height, width) to 1,000 logits.
weft::Node resnet18(const weft::Node& images, weft::nn::Pass& pass);
weft::Node resnet50(const weft::Node& images, weft::nn::Pass& pass);
weft::Node mobilenet_v2(const weft::Node& images, weft::nn::Pass& pass);
/// ViT-S/16, with the mean of the patches in place of a class token.
weft::Node vit(const weft::Node& images, weft::nn::Pass& pass);

}  // namespace bench
