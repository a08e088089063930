// What the manual's short examples take for granted. They never run, so nothing is defined.
#pragma once

#include <weft/onnx.h>
#include <weft/weft.h>

#include <fstream>
#include <iostream>

namespace context {

using namespace weft;

extern Node x, y, w, loss, fed_axes;
extern Node token, position, query, new_key, values;
extern int64_t heads, context, width;
extern Tensor images, labels;
extern Feeds feeds;
extern Executor executor;
extern Function step;
extern Adam adam;

Node model(const Node& input, nn::Pass& pass);

}  // namespace context
