#pragma once

#include <weft/runtime/lower/recorder.h>

namespace weft::detail {

/// Packs `parts` into one vector and, if there are several ranks, records its exchange.
View record_collective(Recorder& recorder, const std::vector<View>& parts, std::optional<int> root,
                       const ViewType& result);

}  // namespace weft::detail
