# The target weft::mpi, wherever MPI is found.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "MPI was not found: weft::mpi is not built")
  return()
endif()

file(GLOB mpi_sources CONFIGURE_DEPENDS runtime/mpi/*.cpp)
add_library(weft_mpi ${mpi_sources})
weft_optional_library(mpi)
target_link_libraries(weft_mpi PRIVATE MPI::MPI_CXX)
