#pragma once

#include <weft/runtime/cpu/generator/code_store.h>
#include <weft/runtime/cpu/tile_steps.h>

namespace weft::detail::cpu {

/// Whether generated code can compute all of the stage's instructions.
bool can_generate(const Stage& stage);

/// Replaces each run of steps that generated code can take by one step, which keeps their values
/// in vector registers. It numbers the places anew, and drops those that are no longer used.
void generate_runs(TileSteps& program, const Stage& stage, int64_t cols, CodeStore& store);

/// All the steps as one program, if it can take them. Its pointers have the numbers of their
/// places.
std::optional<LaneProgram> as_one_program(const TileSteps& program, const Stage& stage,
                                          CodeStore& store);

}  // namespace weft::detail::cpu
