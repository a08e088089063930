#pragma once

#include <weft/graph/op.h>

#include <functional>

namespace weft::detail {

/// An op's output shape from the types of its inputs. It must not hold nodes.
using ShapeRule = std::function<Shape(const ShapeContext&)>;

/// A Reshape of the first input; the others are for `rule`.
Node reshape_by(const std::vector<Input>& inputs, ShapeRule rule);

/// A ReshapeGradient: `x` in the shape that `like` has at run time.
Node reshape_like(const Node& x, const Node& like);

/// `x` itself, once its shape has passed `rule`, which returns it with all that is known of it.
Node require_shape(const std::vector<Input>& inputs, ShapeRule rule);

/// `x` itself, which must have the shape of `like`. `what` names it in the error.
Node shaped_as(const Node& x, const Node& like, const std::string& what);

/// `x` itself, which must have this rank. `axes` says in the error what they stand for.
Node with_rank(const Node& x, int rank, const std::string& what, const std::string& axes);

}  // namespace weft::detail
