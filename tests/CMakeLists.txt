include(GoogleTest)

if(NOT WEFT_LINALG OR NOT WEFT_ONNX)
  message(FATAL_ERROR "The tests need WEFT_LINALG and WEFT_ONNX; -DWEFT_BUILD_TESTS=OFF leaves them out")
endif()

# The helpers and the op table, which the CUDA tests share.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp ops/*_cases.cpp)
add_library(weft_test_support STATIC ${support})
weft_own_target(weft_test_support)
weft_compile_by_folder(weft_test_support)
target_include_directories(weft_test_support PUBLIC .)
target_link_libraries(weft_test_support PUBLIC weft::weft GTest::gmock_main fmt::fmt)
target_precompile_headers(weft_test_support PRIVATE <gmock/gmock.h> <weft/weft.h> <cmath> <random>)
# Test code only builds graphs, and compiles three times as fast unoptimised.
target_compile_options(weft_test_support PRIVATE -O0)

# Of each template, the linker keeps the first copy. The library's are optimised, and the tests' are
# not, which would make planning twice as slow.
if(NOT BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(weft_test_support INTERFACE
                      "LINKER:--whole-archive,$<TARGET_FILE:weft>,--no-whole-archive")
endif()

# For a target whose sources use those helpers. It shares their precompiled header.
function(weft_test_target target)
  weft_own_target(${target})
  weft_compile_by_folder(${target})
  target_link_libraries(${target} PRIVATE weft_test_support)
  target_precompile_headers(${target} REUSE_FROM weft_test_support)
  target_compile_options(${target} PRIVATE -O0)
endfunction()

list(TRANSFORM WEFT_FOLDERS APPEND "/*_test.cpp" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/op_table_test\\.cpp$")
add_executable(weft_tests ${sources})
weft_test_target(weft_tests)
target_compile_definitions(weft_tests PRIVATE WEFT_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(weft_tests PRIVATE weft::testing Threads::Threads Eigen3::Eigen nlohmann_json::nlohmann_json
                      $<IF:$<TARGET_EXISTS:weft_zlib>,weft_zlib,ZLIB::ZLIB>)

# Apart, since each process of the other tests would spend most of its time in listing these.
add_executable(weft_op_table_tests ops/op_table_test.cpp)
weft_test_target(weft_op_table_tests)

# All that ctest runs.
add_custom_target(weft_checks DEPENDS weft_tests weft_op_table_tests weft_libraries)

gtest_discover_tests(weft_tests TEST_FILTER -Slow* NO_PRETTY_VALUES
                     DISCOVERY_MODE PRE_TEST)
# The op table has a thousand short tests, and a process for each would take most of their time.
foreach(shard RANGE 7)
  add_test(NAME OpTable.Part${shard} COMMAND weft_op_table_tests --gtest_brief=1)
  set_tests_properties(OpTable.Part${shard} PROPERTIES
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=8;GTEST_SHARD_INDEX=${shard}"
                       FAIL_REGULAR_EXPRESSION " 0 tests from")
endforeach()
# The tests above take the best level that the processor has. A level that it lacks is not run.
if(WEFT_HAS_ALL_LEVELS)
  set(kernel_tests *Cpu* Approximations.* GeneratedCode.* ProductsOf* ProductsWith*
      RowRuns.* WholeAttention.* Winograd.*)
  list(JOIN kernel_tests : filter)
  foreach(level baseline avx2)
    add_test(NAME Level.${level} COMMAND weft_tests --gtest_filter=${filter} --gtest_brief=1)
    add_test(NAME Level.${level}.OpTable COMMAND weft_op_table_tests --gtest_brief=1)
    set_tests_properties(Level.${level} Level.${level}.OpTable
                         PROPERTIES ENVIRONMENT WEFT_CPU_LEVEL=${level} COST 100)
  endforeach()
  add_test(NAME Level.KeepsItsCodeToItself COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
           "-DOBJECTS=$<TARGET_OBJECTS:weft_vector_loops_avx2>;$<TARGET_OBJECTS:weft_vector_loops_avx512>"
           -P ${CMAKE_CURRENT_SOURCE_DIR}/levels_test.cmake)
endif()
# These start first, and those that take gigabytes one at a time.
gtest_discover_tests(weft_tests TEST_FILTER SlowRandomGraphs.* PROPERTIES LABELS slow COST 100)
gtest_discover_tests(weft_tests TEST_FILTER Slow*-SlowRandomGraphs.*
                     PROPERTIES LABELS slow RESOURCE_LOCK memory COST 100)

add_subdirectory(fuzz)
add_subdirectory(reliability)
add_subdirectory(onnx)
if(TARGET weft::cuda)
  add_subdirectory(cuda)
endif()

function(weft_package_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}
           -DGENERATOR=${CMAKE_GENERATOR} -DCXX=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}"
           ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake)
endfunction()
weft_package_test(Package -DBUILD=${PROJECT_BINARY_DIR} -DRELEASED=ON)
weft_package_test(PackageFromGit -DFETCH=ON -DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
set_tests_properties(PackageFromGit PROPERTIES LABELS slow RUN_SERIAL ON)
# Only so that the linter sees them.
file(GLOB released CONFIGURE_DEPENDS released/*/*.cpp)
add_library(weft_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp consumer/model_test.cpp consumer/onnx_test.cpp
            ${released})
weft_own_target(weft_consumer)
target_link_libraries(weft_consumer PRIVATE weft::testing weft::onnx)

find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_subdirectory(docs)
endif()
if(TARGET weft::mpi)
  add_subdirectory(mpi)
endif()
if(WEFT_BUILD_SAMPLES AND Python3_FOUND)
  add_dependencies(weft_checks weft_samples)
  add_test(NAME SamplesAndScripts COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/scripts_test.py ${PROJECT_BINARY_DIR}/samples)
  add_test(NAME LargerSamples COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/models_test.py ${PROJECT_BINARY_DIR}/samples)
endif()

file(GLOB oracle_sources CONFIGURE_DEPENDS oracle/*.cpp)
add_executable(weft_oracle ${oracle_sources})
weft_own_target(weft_oracle)
target_link_libraries(weft_oracle PRIVATE weft::weft nlohmann_json::nlohmann_json)
weft_compile_by_folder(weft_oracle)
target_compile_options(weft_oracle PRIVATE -O0)

function(weft_oracle_program name source library)
  add_executable(weft_oracle_${name} oracle/${name}/${source})
  weft_own_target(weft_oracle_${name})
  target_link_libraries(weft_oracle_${name} PRIVATE ${library})
  target_compile_options(weft_oracle_${name} PRIVATE -O0)
endfunction()
weft_oracle_program(files copy.cpp weft::weft)
weft_oracle_program(weights run.cpp weft::weft)
if(WEFT_BUILD_SAMPLES)
  weft_oracle_program(gpt2 run.cpp weft_language_models)
  weft_oracle_program(llama run.cpp weft_language_models)
endif()
