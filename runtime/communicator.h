#pragma once

#include <limits>
#include <memory>

namespace weft {

namespace detail {
class Team;
}

struct MpiOptions {
  /// How long a rank waits for the others within a step. After that the step throws, as does every
  /// later one, and the job ends when this process does.
  double wait_seconds = std::numeric_limits<double>::infinity();
};

/// The processes that train together. Each has a rank, from 0.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;

  /// In the target `weft::mpi`: all processes of the job, each of which must call it. It starts MPI
  /// unless the program has, and then also ends it at exit.
  static Communicator mpi();
  /// The same, with options that hold for the whole process from then on.
  static Communicator mpi(const MpiOptions& options);

  int rank() const;
  int size() const;
  /// The rank among those on this machine, which picks a GPU.
  int local_rank() const;

 private:
  friend class Executor;

  std::shared_ptr<detail::Team> team_;  // Null for one process.
};

}  // namespace weft
