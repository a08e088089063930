# What `./dev fuzz` builds, with Clang. The readers need only graph/ and io/.
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/graph/*.cpp"
     "${PROJECT_SOURCE_DIR}/io/*.cpp")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(weft_fuzz EXCLUDE_FROM_ALL readers.cpp ${sources})
  target_compile_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
else()
  # Only so that the linter sees it.
  add_library(weft_fuzz OBJECT EXCLUDE_FROM_ALL readers.cpp)
endif()
weft_own_target(weft_fuzz)
target_include_directories(weft_fuzz PRIVATE "${WEFT_INCLUDE_DIR}" ..)
target_link_libraries(weft_fuzz PRIVATE fmt::fmt nlohmann_json::nlohmann_json weft::libzip
                      $<IF:$<TARGET_EXISTS:weft_zlib>,weft_zlib,ZLIB::ZLIB>)
