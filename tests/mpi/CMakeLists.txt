file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(weft_mpi_tests main.cpp ${sources})
weft_test_target(weft_mpi_tests)
target_link_libraries(weft_mpi_tests PRIVATE weft::mpi)
if(TARGET weft_stand_in)
  target_link_libraries(weft_mpi_tests PRIVATE weft_stand_in)
  target_compile_definitions(weft_mpi_tests PRIVATE WEFT_HAS_STAND_IN)
endif()

add_executable(weft_mpi_job_faults job_faults.cpp)
weft_own_target(weft_mpi_job_faults)
target_link_libraries(weft_mpi_job_faults PRIVATE weft::mpi MPI::MPI_CXX)
target_compile_options(weft_mpi_job_faults PRIVATE -O0)
add_dependencies(weft_checks weft_mpi_tests weft_mpi_job_faults)

# Three ranks on this machine alone, also in a container with two processors. Open MPI does not
# free all that it allocates.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
function(weft_mpi_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" PROCESSORS 2 TIMEOUT 1200)
endfunction()

foreach(ranks 2 3)
  weft_mpi_test(Mpi.${ranks}Ranks ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:weft_mpi_tests>)
endforeach()
set(job_fault ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:weft_mpi_job_faults>)
weft_mpi_test(Mpi.AnAbsentRank ${job_fault} absent_rank)
set_tests_properties(Mpi.AnAbsentRank PROPERTIES PASS_REGULAR_EXPRESSION
  "the step ran.*not all ranks arrived within 0.2 s.*has given up waiting")
weft_mpi_test(Mpi.ALowThreadLevel ${job_fault} low_thread_level)
set_tests_properties(Mpi.ALowThreadLevel PROPERTIES PASS_REGULAR_EXPRESSION
  "MPI_THREAD_SERIALIZED.*the step ran")
if(TARGET weft_stand_in)
  weft_mpi_test(Mpi.NcclOnTheStandIn ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:weft_mpi_tests> cuda)
  weft_mpi_test(Mpi.ALostDevice ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:weft_mpi_tests>
                --gtest_also_run_disabled_tests --gtest_filter=*ADeviceThatFailsDuringAnExchange*)
  set_tests_properties(Mpi.ALostDevice PROPERTIES PASS_REGULAR_EXPRESSION
    "error: on rank 1: an illegal address was read")
endif()
if(WEFT_BUILD_SAMPLES AND Python3_FOUND)
  weft_mpi_test(Mpi.Samples Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/samples_test.py
                ${PROJECT_BINARY_DIR}/samples ${MPIEXEC_EXECUTABLE})
endif()
