#pragma once

#include <weft/runtime/lower/recorder.h>

namespace weft::detail {

/// Records a contraction as the kernel that suits its shape: a product, a reduction or a map.
View record_product(Recorder& recorder, const Matmul& core, const View& a, const View& b,
                    const ViewType& result);

}  // namespace weft::detail
