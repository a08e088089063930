# The parts of weft::weft that take long to compile, because they use Eigen's decompositions.

file(GLOB linalg_sources RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS ops/linalg/*.cpp)
list(REMOVE_ITEM linalg_sources ops/linalg/factorisations.cpp)
add_library(weft_linalg_ops OBJECT ${linalg_sources} solvers/lbfgs.cpp)
target_compile_options(weft_linalg_ops PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(weft_linalg_ops PRIVATE fmt::fmt LBFGSpp::LBFGSpp Eigen3::Eigen)
weft_own_target(weft_linalg_ops)
set_target_properties(weft_linalg_ops PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft_linalg_ops PRIVATE "${WEFT_INCLUDE_DIR}")
target_sources(weft PRIVATE $<TARGET_OBJECTS:weft_linalg_ops>)
weft_compile_by_folder(weft_linalg_ops)
# It renames Eigen, which must come before any other use of that.
set_source_files_properties(solvers/lbfgs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC 12 takes the undefined lanes of its own AVX-512 intrinsics for a mistake.
weft_add_levels(weft_factorisations CHOOSER weft_linalg_ops HIGHER avx2
                SOURCES ops/linalg/factorisations.cpp
                OPTIONS $<$<CONFIG:Release>:-O2> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
                        $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
