add_library(weft_workloads OBJECT model_parts.cpp models.cpp real_sizes.cpp reductions.cpp science.cpp
            transformer.cpp transforms.cpp vision_networks.cpp)
weft_own_target(weft_workloads)
weft_compile_by_folder(weft_workloads)
target_link_libraries(weft_workloads PUBLIC weft::weft fmt::fmt)

add_executable(weft_bench main.cpp budget.cpp callers.cpp growth.cpp)
weft_own_target(weft_bench)
weft_compile_by_folder(weft_bench)
target_link_libraries(weft_bench PRIVATE weft_workloads benchmark::benchmark)

# A program of its own, so that CUDA's libraries do not count in the other's resident memory.
if(TARGET weft::cuda)
  add_executable(weft_bench_gpu gpu/main.cpp)
  set(gpu_programs weft_bench_gpu)
  if(WEFT_HAS_CUDNN)
    add_executable(weft_bench_estimate gpu/estimate_main.cpp gpu/perfectly_fused.cpp)
    list(APPEND gpu_programs weft_bench_estimate)
  endif()
  foreach(target IN LISTS gpu_programs)
    weft_own_target(${target})
    target_link_libraries(${target} PRIVATE weft_workloads weft_absent_gpus)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()

if(TARGET weft::mpi)
  add_executable(weft_bench_ranks ranks_main.cpp)
  weft_own_target(weft_bench_ranks)
  target_link_libraries(weft_bench_ranks PRIVATE weft_workloads weft::mpi)
endif()

# peers/run builds this for itself. The target only keeps it compiling, and under the linter.
add_library(weft_bench_limits OBJECT peers/limits.cpp)
weft_own_target(weft_bench_limits)
target_compile_options(weft_bench_limits PRIVATE -fopenmp -Wno-psabi)

if(TARGET weft::onnx)
  add_executable(weft_bench_onnx imported_main.cpp)
  weft_own_target(weft_bench_onnx)
  target_link_libraries(weft_bench_onnx PRIVATE weft::onnx fmt::fmt)
  target_compile_options(weft_bench_onnx PRIVATE -O0)
endif()
