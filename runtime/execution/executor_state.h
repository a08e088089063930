#pragma once

#include <weft/runtime/execution/derived_store.h>
#include <weft/runtime/execution/rank_sync.h>
#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/executor.h>
#include <weft/runtime/lower/signature.h>
#include <weft/runtime/ranks/team.h>

#include <cstdlib>

namespace weft::detail {

/// What an executor shares with its functions.
struct ExecutorState {
  ExecutorState(const ExecutorOptions& settings, std::unique_ptr<Backend> device, Team* ranks)
      : options(settings),
        backend(std::move(device)),
        team(ranks),
        variables(*backend, settings.seed, settings.threads),
        derived(*backend, settings.derived_budget) {}

  /// Null unless this function runs on several ranks at once.
  Team* team_for(const Signature& signature) const {
    return signature.graph.is_collective ? team : nullptr;
  }

  const ExecutorOptions options;
  const bool verifies_plans = std::getenv("WEFT_VERIFY_PLANS") != nullptr;
  const std::unique_ptr<Backend> backend;
  Team* const team;  ///< The communicator's; null for one process.
  VariableStore variables;
  mutable DerivedStore derived;
  SharedVersions shared_versions;
};

}  // namespace weft::detail
