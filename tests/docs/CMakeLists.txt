# The C++ of the whole manual becomes one source file, since most of the time to compile a page goes
# to the headers. extract.py says which blocks are run and which are only compiled.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
add_custom_command(OUTPUT manual.cpp DEPENDS ${pages} extract.py VERBATIM
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" manual.cpp ${pages})

add_executable(weft_docs manual.cpp)
weft_own_target(weft_docs)
target_include_directories(weft_docs PRIVATE .)
target_link_libraries(weft_docs PRIVATE weft::testing weft::onnx GTest::gtest_main fmt::fmt)
target_compile_options(weft_docs PRIVATE -O0 -Wno-shadow -Wno-unused)
add_dependencies(weft_checks weft_docs)
gtest_discover_tests(weft_docs TEST_PREFIX Docs. DISCOVERY_MODE PRE_TEST)
