find_package(Boost 1.74 QUIET CONFIG COMPONENTS context)
if(NOT TARGET Boost::context)
  message(WARNING "Boost.Context was not found, so the CUDA back end's tests are not built")
  return()
endif()

add_library(weft_stand_in OBJECT stand_in/dnn.cpp stand_in/guarded_memory.cpp stand_in/host_compiler.cpp
            stand_in/libraries.cpp stand_in/network.cpp stand_in/stand_in.cpp
            stand_in/thread_block.cpp)
weft_own_target(weft_stand_in)
weft_compile_by_folder(weft_stand_in)
target_link_libraries(weft_stand_in PUBLIC weft::cuda weft_test_support Boost::context ${CMAKE_DL_LIBS})
target_compile_options(weft_stand_in PRIVATE -O1)
target_compile_definitions(weft_stand_in PRIVATE WEFT_STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}"
  WEFT_STAND_IN_INTRINSICS="${CMAKE_CURRENT_SOURCE_DIR}/stand_in/intrinsics.cuh")

add_library(weft_scenarios OBJECT kernel_scenarios.cpp library_scenarios.cpp loop_scenarios.cpp model_scenarios.cpp
            op_scenarios.cpp)
add_executable(weft_stand_in_tests graphs_test.cpp launches_test.cpp stand_in_test.cpp)
add_executable(weft_gpu_tests gpu_test.cpp)
foreach(target weft_scenarios weft_stand_in_tests weft_gpu_tests)
  weft_test_target(${target})
  target_link_libraries(${target} PRIVATE weft::cuda weft::onnx)
endforeach()
target_link_libraries(weft_stand_in_tests PRIVATE weft_scenarios weft_stand_in weft_absent_gpus)
target_link_libraries(weft_gpu_tests PRIVATE weft_scenarios)
add_dependencies(weft_checks weft_stand_in_tests weft_gpu_tests)

# One process each, so that kernels are compiled once.
add_test(NAME CudaOnTheStandIn COMMAND weft_stand_in_tests --gtest_brief=1)
set_tests_properties(CudaOnTheStandIn PROPERTIES PROCESSORS 2)
add_test(NAME CudaOnAGpu COMMAND weft_gpu_tests --gtest_brief=1)
set_tests_properties(CudaOnAGpu PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION "no GPU can be used")

# It replaces malloc, under the same conditions as the CPU's test of allocations.
if(TARGET weft_allocation_tests)
  add_executable(weft_cuda_allocation_tests allocation_test.cpp ../reliability/heap.cpp)
  weft_test_target(weft_cuda_allocation_tests)
  target_link_libraries(weft_cuda_allocation_tests PRIVATE weft_absent_gpus)
  add_dependencies(weft_checks weft_cuda_allocation_tests)
  add_test(NAME CudaAllocations COMMAND weft_cuda_allocation_tests --gtest_brief=1)
endif()
