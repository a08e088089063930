#pragma once

#include <weft/runtime/ranks/channel.h>

#include <memory>

namespace weft::detail::mpi {

/// Throws for a status other than success.
void check(int status, const char* call);

/// Over all processes of the job. MPI must be running.
std::unique_ptr<Channel> make_channel(double wait_seconds);

}  // namespace weft::detail::mpi

#define WEFT_MPI_CHECKED(function, ...) ::weft::detail::mpi::check(function(__VA_ARGS__), #function)
