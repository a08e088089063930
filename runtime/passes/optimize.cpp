#include <weft/graph/format.h>
#include <weft/runtime/ir/verifier.h>
#include <weft/runtime/passes/optimize.h>
#include <weft/runtime/passes/optimize_bodies.h>

namespace weft::detail {
namespace {

void verify_after(const char* step, const KernelList& list) {
  try {
    verify(list);
  } catch (const Error& error) {
    fail("the kernel list is wrong after {}: {}", step, error.what());
  }
}

void run_pass(const Pass& pass, KernelList& list, const PassOptions& options) {
  pass.run(list);
  if (options.verify) verify_after(pass.name, list);
  if (options.after_each) options.after_each(pass, list);
}

}  // namespace

void optimize(KernelList& list, const PassOptions& options) {
  optimize_work(list, options);
  optimize_memory(list, options);
}

void optimize_work(KernelList& list, const PassOptions& options) {
  const auto run = [&](const Pass& pass) { run_pass(pass, list, options); };
  if (options.verify) verify_after("recording", list);

  for (const Pass& pass : options.of_backend.first) run(pass);
  run(kMergeRepeats);
  run(kPrune);
  run(kSeparateRoots);
  run(kCountCopies);
  optimize_bodies(list, options);
  if (options.fuse) {
    run(kAccumulate);
    run(kFuse);
    run(kAssembleInPlace);
    for (const Pass& pass : options.of_backend.fusing) run(pass);
  }
  for (const Pass& pass : options.of_backend.packing) run(pass);
  derive(list, options.keep);
  if (options.verify) verify_after("derive", list);
  run(kSchedule);
  for (const Pass& pass : options.of_backend.ordering) run(pass);
}

void optimize_memory(KernelList& list, const PassOptions& options,
                     const Recomputation& recomputation) {
  const auto run = [&](const Pass& pass) { run_pass(pass, list, options); };
  if (recomputation.rounds > 0) {
    run(kHasten);
    recompute(list, recomputation);
    if (options.verify) verify_after("recompute", list);
  }
  if (options.reuse_buffers) {
    run(kOverwrite);
    run(kPlace);
  } else {
    run(kPlaceApart);
  }
}

}  // namespace weft::detail
