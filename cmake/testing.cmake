# The target weft::testing. It is one header, which the user's own GoogleTest compiles, so Weft
# builds and installs without that. weft-config.cmake.in has the installed target.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/testing.h" "${WEFT_INCLUDE_DIR}/weft/testing.h" SYMBOLIC)
add_library(weft_testing INTERFACE)
add_library(weft::testing ALIAS weft_testing)
target_link_libraries(weft_testing INTERFACE weft::weft)

# A project that fetches Weft may get its GoogleTest afterwards, and out of this folder's sight.
function(weft_link_googletest)
  if(TARGET GTest::gmock)
    target_link_libraries(weft_testing INTERFACE GTest::gmock)
  endif()
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL weft_link_googletest)
