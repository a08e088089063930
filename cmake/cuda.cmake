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

# cuDNN is optional. Its C++ interface is a library of headers, which NVIDIA ships apart from it.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS runtime/cuda/*.cpp)
if(WEFT_CUDNN AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY AND CUDNN_FRONTEND_INCLUDE_DIR)
  set(WEFT_HAS_CUDNN ON)
  list(FILTER cuda_sources EXCLUDE REGEX "/without_cudnn\\.cpp$")
else()
  set(WEFT_HAS_CUDNN OFF)
  message(STATUS "weft::cuda is built without cuDNN, which needs version 9 and cudnn-frontend")
  list(FILTER cuda_sources EXCLUDE REGEX "/cudnn\\.cpp$")
endif()
add_library(weft_cuda ${cuda_sources} ${PROJECT_BINARY_DIR}/device_library.cpp
            ${PROJECT_BINARY_DIR}/cub_calls.o)
weft_optional_library(cuda)
target_link_libraries(weft_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS} CUDA::cudart CUDA::cublas
                      CUDA::cublasLt CUDA::nvrtc)
if(WEFT_HAS_CUDNN)
  target_link_libraries(weft_cuda PRIVATE "${CUDNN_LIBRARY}")
  target_include_directories(weft_cuda SYSTEM PRIVATE "${CUDNN_INCLUDE_DIR}" "${CUDNN_FRONTEND_INCLUDE_DIR}")
  # It only describes calls, and those headers take minutes to optimise.
  set_source_files_properties(runtime/cuda/cudnn.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS CUDNN_FRONTEND_SKIP_JSON_LIB)
endif()


# For the estimate and the tests: GPUs that do no work, or that are only described.
add_library(weft_absent_gpus INTERFACE)
target_include_directories(weft_absent_gpus INTERFACE bench)
target_link_libraries(weft_absent_gpus INTERFACE weft::cuda fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(weft_absent_gpus INTERFACE
                           WEFT_CUDA_DRIVER_STUB="${CUDAToolkit_LIBRARY_DIR}/stubs/libcuda.so")
