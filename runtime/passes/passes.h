// The rewrites of a kernel list, each with what it needs and what it leaves. `optimize` has their
// order.
#pragma once

#include <weft/runtime/ir/pass.h>

namespace weft::detail {

/// Makes the readers of a buffer read the first one with the same contents, which leaves the
/// kernels of the later one dead.
void merge_repeats(KernelList& list);
inline constexpr Pass kMergeRepeats{.name = "merge_repeats",
                                    .rewrite = merge_repeats,
                                    .needs = {Fact::one_store, Fact::updates_pending},
                                    .spoils = {Fact::pruned, Fact::roots_separate}};

/// Drops the kernels that no result, assignment or other rank needs. Once the list is scheduled it
/// has no assignments, so this would drop every update.
void prune(KernelList& list);
inline constexpr Pass kPrune{
    .name = "prune", .rewrite = prune, .needs = {Fact::updates_pending}, .leaves = {Fact::pruned}};

/// Gives each result and each assignment a whole buffer of its own, by a copy where it has none.
void separate_roots(KernelList& list);
inline constexpr Pass kSeparateRoots{.name = "separate_roots",
                                     .rewrite = separate_roots,
                                     .needs = {Fact::updates_pending},
                                     .leaves = {Fact::roots_separate}};

/// Notes how many bytes of views had to be materialised, before fusion hides them.
void count_copies(KernelList& list);
inline constexpr Pass kCountCopies{.name = "count_copies",
                                   .rewrite = count_copies,
                                   .needs = {Fact::one_store, Fact::pruned, Fact::roots_separate}};

/// Turns `a + b`, where `b` is a few pieces on a ground of zeros, into add-to requests on `a`.
void accumulate(KernelList& list);
inline constexpr Pass kAccumulate{
    .name = "accumulate",
    .rewrite = accumulate,
    .needs = {Fact::one_store, Fact::updates_pending, Fact::roots_separate}};

/// Moves maps, reductions and matrix products into the first kernel that reads their result.
void fuse(KernelList& list);
inline constexpr Pass kFuse{.name = "fuse",
                            .rewrite = fuse,
                            .needs = {Fact::one_store, Fact::updates_pending, Fact::roots_separate},
                            .spoils = {Fact::one_store}};

/// Writes the pieces of a buffer straight to its copy, if nothing else reads it.
void assemble_in_place(KernelList& list);
inline constexpr Pass kAssembleInPlace{.name = "assemble_in_place",
                                       .rewrite = assemble_in_place,
                                       .needs = {Fact::updates_pending, Fact::roots_separate}};

/// Orders the kernels and turns assignments into writes to the variables, which all come after
/// the last read of the old value and after the last kernel that can fail.
void schedule(KernelList& list);
inline constexpr Pass kSchedule{.name = "schedule",
                                .rewrite = schedule,
                                .needs = {Fact::updates_pending, Fact::roots_separate},
                                .leaves = {Fact::scheduled},
                                .spoils = {Fact::one_store, Fact::updates_pending, Fact::pruned}};

/// Moves each kernel that writes less to the arena than it reads as early as it can run.
void hasten(KernelList& list);
inline constexpr Pass kHasten{
    .name = "hasten", .rewrite = hasten, .needs = {Fact::scheduled}, .spoils = {Fact::placed}};

/// How far `recompute` goes.
struct Recomputation {
  int64_t live_bytes = 0;  ///< What it aims for. It may end above or below.
  int rounds = 0;          ///< Each lowers one peak, and runs each kernel at most once more.
};

/// Drops values that wait long for a reader, and runs their kernels again shortly before it. It
/// needs `scheduled`, spoils `placed`, and must come before `overwrite`, which destroys the values
/// that it would start from. It checks its facts itself, since a `Pass` takes no argument.
void recompute(KernelList& list, const Recomputation& goal);

/// Lets kernels write over arena buffers that they are the last to read.
void overwrite(KernelList& list);
inline constexpr Pass kOverwrite{.name = "overwrite",
                                 .rewrite = overwrite,
                                 .needs = {Fact::scheduled},
                                 .spoils = {Fact::one_store, Fact::placed}};

/// Gives each arena buffer an offset, in memory that dead buffers have left where there is any.
void place(KernelList& list);
inline constexpr Pass kPlace{
    .name = "place", .rewrite = place, .needs = {Fact::scheduled}, .leaves = {Fact::placed}};

/// Gives each arena buffer memory of its own.
void place_apart(KernelList& list);
inline constexpr Pass kPlaceApart{.name = "place_apart",
                                  .rewrite = place_apart,
                                  .needs = {Fact::scheduled},
                                  .leaves = {Fact::placed}};

}  // namespace weft::detail
