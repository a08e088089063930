# A user's project, which package_test.cmake builds against an installed Weft or a git URL.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)

if(WEFT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
  find_package(GTest REQUIRED)
else()
  find_package(weft REQUIRED COMPONENTS testing onnx)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)

add_executable(model_test model_test.cpp)
target_link_libraries(model_test PRIVATE weft::testing GTest::gtest_main)

if(TARGET weft::onnx)
  target_sources(model_test PRIVATE onnx_test.cpp)
  target_link_libraries(model_test PRIVATE weft::onnx)
endif()

find_package(fmt QUIET)
if(TARGET fmt::fmt)
  target_link_libraries(model_test PRIVATE fmt::fmt)
  target_compile_definitions(model_test PRIVATE HAS_FMT)
endif()
