include(GoogleTest)

list(TRANSFORM WEFT_FOLDERS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns} support/*.cpp)
add_executable(weft_tests ${sources})
weft_own_target(weft_tests)
target_include_directories(weft_tests PRIVATE .)
target_link_libraries(weft_tests PRIVATE weft::weft GTest::gmock_main fmt::fmt Threads::Threads
                      $<IF:$<TARGET_EXISTS:weft_zlib>,weft_zlib,ZLIB::ZLIB>)
target_precompile_headers(weft_tests PRIVATE <gmock/gmock.h> <weft/weft.h> <cmath> <random>)
# Test code only builds graphs, and compiles three times as fast unoptimised.
target_compile_options(weft_tests PRIVATE -O0)

gtest_discover_tests(weft_tests TEST_FILTER -Slow* NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
gtest_discover_tests(weft_tests TEST_FILTER Slow* PROPERTIES LABELS slow RUN_SERIAL ON)

# It replaces malloc, so it is a program of its own, and cannot share that with a sanitizer.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(weft_allocation_tests allocation_test.cpp)
  weft_own_target(weft_allocation_tests)
  target_link_libraries(weft_allocation_tests PRIVATE weft::weft GTest::gmock_main)
  gtest_discover_tests(weft_allocation_tests)
endif()
