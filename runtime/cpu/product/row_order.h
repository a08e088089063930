#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail::cpu {

/// Where a map reads a product's result across its rows, the product stores those rows in the map's
/// order. The map then transposes one matrix, and gathers from no third axis. That is how an
/// optimizer reads the gradient of a convolution's weight.
void order_rows_for_maps(KernelList& list);
inline constexpr Pass kOrderRowsForMaps{.name = "order_rows_for_maps",
                                        .rewrite = order_rows_for_maps,
                                        .needs = {Fact::updates_pending},
                                        .spoils = {Fact::one_store}};

}  // namespace weft::detail::cpu
