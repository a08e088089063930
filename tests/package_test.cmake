# Installs the build, moves the prefix, and trains a model from a project of its own.
function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(work "${BUILD}/package_test")
file(REMOVE_RECURSE "${work}")
run(${CMAKE_COMMAND} --install "${BUILD}" --prefix "${work}/installed")
file(RENAME "${work}/installed" "${work}/moved")
run(${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}/consumer" -B "${work}/build" -G "${GENERATOR}"
    "-DCMAKE_PREFIX_PATH=${work}/moved" "-DCMAKE_CXX_COMPILER=${CXX}" "-DCMAKE_CXX_FLAGS=${FLAGS}")
run(${CMAKE_COMMAND} --build "${work}/build")
run("${work}/build/consumer")

string(REGEX REPLACE "^loss (.*)\n$" "\\1" loss "${output}")
if(NOT loss LESS 0.01)
  message(FATAL_ERROR "The consumer did not learn XOR: ${output}")
endif()

file(READ "${CMAKE_CURRENT_LIST_DIR}/consumer/main.cpp" program)
file(READ "${CMAKE_CURRENT_LIST_DIR}/../README.md" readme)
string(FIND "${readme}" "${program}" position)
if(position EQUAL -1)
  message(FATAL_ERROR "The README's program differs from tests/consumer/main.cpp")
endif()
