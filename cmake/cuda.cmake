# The target weft::cuda, wherever the toolkit is found.
# 12.8 is the first whose runtime loads machine code that was compiled at run time.
find_package(CUDAToolkit 12.8 QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::nvrtc)
  message(STATUS "No CUDA toolkit of version 12.8 or later was found: weft::cuda is not built")
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime/cuda/device_library.cuh)
file(READ runtime/cuda/device_library.cuh device_library)
configure_file(runtime/cuda/device_library.cpp.in device_library.cpp @ONLY)

# nvcc is called directly: enabling CUDA as a language would oblige users' projects to do so too.
# A driver that is older than the toolkit refuses its PTX, so each family of GPUs has machine code.
set(cub_calls "${PROJECT_SOURCE_DIR}/runtime/cuda/cub_calls")
add_custom_command(OUTPUT cub_calls.o DEPENDS ${cub_calls}.cu ${cub_calls}.h VERBATIM
  COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${CUDAToolkit_NVCC_EXECUTABLE}" -c ${cub_calls}.cu
          -o cub_calls.o -std=c++17 -O2 -Xcompiler=-fPIC "-I${WEFT_INCLUDE_DIR}"
          -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
          -gencode=arch=compute_100,code=sm_100 -gencode=arch=compute_120,code=sm_120
          -gencode=arch=compute_90,code=compute_90 "$<$<BOOL:${WEFT_WERROR}>:-Werror=all-warnings>"
  COMMAND_EXPAND_LISTS)

file(GLOB cuda_sources CONFIGURE_DEPENDS runtime/cuda/*.cpp)
add_library(weft_cuda ${cuda_sources} ${PROJECT_BINARY_DIR}/device_library.cpp
            ${PROJECT_BINARY_DIR}/cub_calls.o)
weft_optional_library(cuda)
target_link_libraries(weft_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS} CUDA::cudart CUDA::cublas
                      CUDA::nvrtc)

