# Builds tests/consumer in the folder WORK, trains its model and runs its tests. Weft comes from:
#   -DBUILD=folder   that build, installed and then moved
#   -DDEB=file       that package, unpacked
#   -DFETCH=ON       a git URL, through FetchContent
# With -DRELEASED=ON the programs of tests/released are built against it and run too.
# GENERATOR, CXX, FLAGS and LAUNCHER are for the consumer, and PREFIX holds further packages.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} gave ${status}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# A repository of the sources as they are now, committed or not.
function(make_repository folder)
  file(GLOB entries "${source}/*")
  list(FILTER entries EXCLUDE REGEX "/(\\.[^/]*|build[^/]*)$")
  file(COPY ${entries} DESTINATION "${folder}")
  set(git git -C "${folder}" -c user.name=test -c user.email=test -c commit.gpgsign=false)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add --all)
  run(${git} commit --quiet --no-verify --message=Snapshot)
endfunction()

file(REMOVE_RECURSE "${WORK}")
file(MAKE_DIRECTORY "${WORK}")
if(FETCH)
  make_repository("${WORK}/repository")
  set(way "-DWEFT_GIT_URL=file://${WORK}/repository" -DWEFT_CUDA=OFF -DWEFT_MPI=OFF -DWEFT_ONNX=OFF
      -DWEFT_CPU_ARCH=native)
elseif(DEB)
  run(dpkg-deb --extract "${DEB}" "${WORK}/root")
  set(way "-Dweft_ROOT=${WORK}/root/usr")
else()
  run(${CMAKE_COMMAND} --install "${BUILD}" --prefix "${WORK}/installed")
  file(RENAME "${WORK}/installed" "${WORK}/moved")
  set(way "-Dweft_ROOT=${WORK}/moved")
endif()

function(build_project name folder)
  run(${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}/${name}" -B "${folder}" -G "${GENERATOR}"
      ${way} "-DCMAKE_PREFIX_PATH=${PREFIX}" "-DCMAKE_CXX_COMPILER=${CXX}"
      "-DCMAKE_CXX_FLAGS=${FLAGS}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER}")
  if(NOT FETCH)
    # CMake would fall back on a Weft that is installed on the system.
    load_cache("${folder}" READ_WITH_PREFIX found_ weft_DIR)
    cmake_path(IS_PREFIX WORK "${found_weft_DIR}" NORMALIZE is_ours)
    if(NOT is_ours)
      message(FATAL_ERROR "The project ${name} found another Weft, in ${found_weft_DIR}")
    endif()
  endif()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  run(${CMAKE_COMMAND} --build "${folder}" --parallel ${cores})
endfunction()

if(RELEASED)
  build_project(released "${WORK}/released")
  run(${CMAKE_CTEST_COMMAND} --test-dir "${WORK}/released" --output-on-failure --no-tests=error)
  message(STATUS "The programs of every release pass")
endif()

build_project(consumer "${WORK}/build")
run("${WORK}/build/model_test")
run("${WORK}/build/consumer")

string(REGEX REPLACE "^loss (.*)\n$" "\\1" loss "${output}")
if(NOT loss LESS 0.01)
  message(FATAL_ERROR "The consumer did not learn XOR: ${output}")
endif()
message(STATUS "The consumer's tests pass, and its loss is ${loss}")

file(READ "${CMAKE_CURRENT_LIST_DIR}/consumer/main.cpp" program)
file(READ "${source}/README.md" readme)
string(FIND "${readme}" "${program}" position)
if(position EQUAL -1)
  message(FATAL_ERROR "The README's program differs from tests/consumer/main.cpp")
endif()
