# What `./dev fuzz` builds, with Clang.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS_DEBUG MATCHES "fuzzer-no-link")
  add_executable(weft_fuzz EXCLUDE_FROM_ALL readers.cpp)
  target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
else()
  # Only so that the linter sees it.
  add_library(weft_fuzz OBJECT EXCLUDE_FROM_ALL readers.cpp)
endif()
weft_own_target(weft_fuzz)
target_include_directories(weft_fuzz PRIVATE ..)
target_link_libraries(weft_fuzz PRIVATE weft::onnx $<IF:$<TARGET_EXISTS:weft_zlib>,weft_zlib,ZLIB::ZLIB>)
