add_executable(fd81480_readme readme.cpp)
target_link_libraries(fd81480_readme PRIVATE weft::weft)
add_test(NAME fd81480.readme COMMAND fd81480_readme)
# Below 0.01, in either notation.
set_tests_properties(fd81480.readme PROPERTIES PASS_REGULAR_EXPRESSION
  "^loss (0|0\\.00[0-9]+|[1-9][.0-9]*e-[0-9]+)[\r\n]+$")

# These compile as one text, which takes under half the time. The headers_ files come first, so that
# they see only the headers that they name, and not weft.h.
add_executable(fd81480_programs headers_graph.cpp headers_ops.cpp headers_autodiff_inspect.cpp
  headers_nn.cpp headers_io_runtime.cpp custom_op.cpp custom_gradient.cpp training.cpp main.cpp)
set_target_properties(fd81480_programs PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(fd81480_programs PRIVATE weft::weft)
configure_file(step5.ckpt step5.ckpt COPYONLY)
foreach(program custom_op custom_gradient training graph ops autodiff inspect nn io runtime)
  add_test(NAME fd81480.${program} COMMAND fd81480_programs ${program})
endforeach()

add_executable(fd81480_testing headers_testing.cpp)
target_link_libraries(fd81480_testing PRIVATE weft::testing GTest::gtest_main)
add_test(NAME fd81480.testing COMMAND fd81480_testing)
