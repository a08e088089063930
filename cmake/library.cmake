# The target weft::weft.

# Headers sit beside their sources, and links make them <weft/folder/name.h>.
set(WEFT_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${WEFT_INCLUDE_DIR}/weft")
foreach(entry IN LISTS WEFT_FOLDERS ITEMS weft.h eigen.h)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${WEFT_INCLUDE_DIR}/weft/${entry}" SYMBOLIC)
endforeach()

list(TRANSFORM WEFT_FOLDERS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "^(runtime/(cuda|mpi|cpu/vector)/|ops/linalg/|solvers/lbfgs)")

# Code that only builds graphs runs once for a model, and takes a third longer to compile at -O3.
set(building_sources ${sources})
list(FILTER building_sources INCLUDE REGEX "^(ops|autodiff|transforms|solvers|nn|inspect)/")
list(FILTER building_sources EXCLUDE REGEX "^nn/(draws|init)\\.cpp$")
list(REMOVE_ITEM sources ${building_sources})
add_library(weft_graph_building OBJECT ${building_sources})
target_compile_options(weft_graph_building PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(weft_graph_building PRIVATE "${WEFT_INCLUDE_DIR}")

add_library(weft ${sources})
add_library(weft::weft ALIAS weft)
# Only the vector loops gain by -O3.
target_compile_options(weft PRIVATE $<$<CONFIG:Release>:-O2>)
# All that is installed.
add_custom_target(weft_libraries DEPENDS weft)
foreach(target weft weft_graph_building)
  weft_own_target(${target})
  weft_compile_by_folder(${target})
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
  # With a few large units, making a precompiled header takes as long as it saves.
  get_target_property(by_folder ${target} UNITY_BUILD)
  if(NOT by_folder)
    target_precompile_headers(${target} PRIVATE <algorithm> <functional> <map> <memory> <optional>
      <ranges> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
  endif()
endforeach()
# Unoptimised planning would take most of the time of the tests under this sanitizer. Both targets
# have the same templates, and the linker may keep either's.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  target_compile_options(weft PRIVATE -O1)
  target_compile_options(weft_graph_building PRIVATE -O1)
endif()
target_sources(weft PRIVATE $<TARGET_OBJECTS:weft_graph_building>)
set_target_properties(weft weft_graph_building PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The vector loops are optimised in every configuration.
file(GLOB vector_sources RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS runtime/cpu/vector/*.cpp)
set(vector_options $<IF:$<CONFIG:Release>,-O3,-O1> -ffp-contract=off -fno-math-errno -fno-trapping-math
    -fopenmp-simd -Wno-ignored-attributes $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND vector_options -mprefer-vector-width=512)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  list(APPEND vector_options -DWEFT_IS_SANITIZED)
endif()
weft_add_levels(weft_vector_loops CHOOSER weft HIGHER avx2 avx512 SOURCES ${vector_sources}
                OPTIONS ${vector_options} LIBRARIES Random123::Random123)
# These take long enough to be worth a processor each.
set_source_files_properties(runtime/cpu/vector/reduce_loops.cpp runtime/cpu/vector/scalar_loops.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Interleaves independent chains of arithmetic, which the processor's own window is too small for.
set_source_files_properties(runtime/cpu/vector/reduce_loops.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${WEFT_INCLUDE_DIR}>)
# Headers only, so the installed package need not find them.
target_include_directories(weft SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES> ${XBYAK_INCLUDE_DIR})
if(TARGET weft_zlib)
  target_link_libraries(weft PRIVATE $<BUILD_INTERFACE:weft_zlib>)
else()
  target_link_libraries(weft PRIVATE ZLIB::ZLIB)
endif()
target_link_libraries(weft PRIVATE weft::libzip)
# An object of its own, so that only programs which call load_npz need libzip.
set_source_files_properties(io/npz.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
