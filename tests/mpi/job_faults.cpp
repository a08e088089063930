// Faults that end a whole job, so that each needs one of its own. Rank 0 prints its errors.
// usage: mpirun -np 2 weft_mpi_job_faults absent_rank | low_thread_level
#include <weft/weft.h>

#include <mpi.h>

#include <chrono>
#include <iostream>
#include <thread>

namespace {

using namespace weft;

void try_step(const Communicator& world) {
  std::string outcome = "the step ran";
  try {
    Executor({.communicator = world}).evaluate(all_reduce(process_rank()));
  } catch (const Error& error) {
    outcome = error.what();
  }
  if (world.rank() == 0) std::cout << outcome << std::endl;
}

void with_an_absent_rank() {
  try_step(Communicator::mpi());
  const Communicator world = Communicator::mpi({.wait_seconds = 0.2});
  if (world.rank() == 1) std::this_thread::sleep_for(std::chrono::hours(1));
  try_step(world);
  try_step(world);
}

void at_a_low_thread_level() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const Communicator world = Communicator::mpi();
  std::thread([&] { try_step(world); }).join();
  try_step(world);
  MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  if (fault == "absent_rank") with_an_absent_rank();
  if (fault == "low_thread_level") at_a_low_thread_level();
}
