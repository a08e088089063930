#pragma once

#include <weft/transforms/while_loop.h>

namespace weft::detail {

/// `while_loop` on behalf of another function, with the error for too many steps in its own words.
std::vector<Node> flagged_loop(const Origin& origin, const WhileCondition& condition,
                               const WhileBody& body, const std::vector<Node>& init,
                               std::optional<int64_t> max_steps, const std::string& overflow);

}  // namespace weft::detail
