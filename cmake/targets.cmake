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
  set_target_properties(weft_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION}
                        INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(weft_${name} PUBLIC weft::weft PRIVATE fmt::fmt)
  add_dependencies(weft_libraries weft_${name})
  install(TARGETS weft_${name} EXPORT weft-${name}-targets)
  install(EXPORT weft-${name}-targets NAMESPACE weft:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
endfunction()
