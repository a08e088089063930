# What `./dev random-graphs` builds.
add_executable(weft_random_graphs random_graphs.cpp)
weft_own_target(weft_random_graphs)
target_link_libraries(weft_random_graphs PRIVATE weft_test_support)

add_executable(weft_thread_tests threads_test.cpp thread_pool_test.cpp)
weft_own_target(weft_thread_tests)
target_include_directories(weft_thread_tests PRIVATE ..)
target_link_libraries(weft_thread_tests PRIVATE weft::weft GTest::gmock_main Threads::Threads)
target_compile_options(weft_thread_tests PRIVATE -O0)
gtest_discover_tests(weft_thread_tests DISCOVERY_MODE PRE_TEST)
add_dependencies(weft_checks weft_thread_tests)

# It replaces malloc, so it is a program of its own, and cannot share that with a sanitizer.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(weft_allocation_tests allocation_test.cpp flat_memory_test.cpp heap.cpp)
  weft_test_target(weft_allocation_tests)
  gtest_discover_tests(weft_allocation_tests)
  add_dependencies(weft_checks weft_allocation_tests)
endif()
