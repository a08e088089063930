# Settings for the project's own targets. None of them reaches a consumer.
function(weft_own_target target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-braces
                         $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()

# Makes the library weft_NAME into weft::NAME. It is installed with an export file of its own, which
# weft-config.cmake reads only for a program that asks for that component.
include(GNUInstallDirs)
function(weft_optional_library name)
  add_library(weft::${name} ALIAS weft_${name})
  weft_own_target(weft_${name})
  weft_compile_by_folder(weft_${name})
  set_target_properties(weft_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION}
                        INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(weft_${name} PUBLIC weft::weft PRIVATE fmt::fmt)
  add_dependencies(weft_libraries weft_${name})
  install(TARGETS weft_${name} EXPORT weft-${name}-targets)
  install(EXPORT weft-${name}-targets NAMESPACE weft:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
endfunction()

# Most of a small file's compile time goes to the templates that it shares with its neighbours, so
# the sources of each folder, with its subfolders, are compiled as one, but for the largest parts
# of the runtime. The small folders beside nn/ join it. -DCMAKE_UNITY_BUILD=OFF compiles each by itself.
function(weft_compile_by_folder target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    string(REGEX MATCH "^runtime/(cpu|lower|passes)/|^[a-z_0-9]+/" folder "${relative}")
    string(REGEX REPLACE "^(autodiff|transforms|solvers)/" "nn/" folder "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}sources" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # GCC takes an included source for a header, in which unnamed namespaces would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Clang takes a local name for one that hides a name of another source.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-shadow>)
endfunction()
