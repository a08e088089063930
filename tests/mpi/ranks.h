// Every rank runs every test. None may use ASSERT between steps, which would leave the others
// alone.
#pragma once

#include "support/helpers.h"

namespace weft {

inline int rank() { return Communicator::mpi().rank(); }
inline int ranks() { return Communicator::mpi().size(); }
inline bool is_last_rank() { return rank() == ranks() - 1; }

/// An executor of all ranks, on the device that the command line names.
Executor on_all_ranks(ExecutorOptions options = {});

/// Whether each entry has the bits that rank 0 has. All ranks call it.
testing::AssertionResult is_as_on_rank_zero(const State& state);

}  // namespace weft
