# Each dependency is taken from the system if it is there, else fetched at a pinned release.
include(FetchContent)

function(weft_fetch name repository tag)
  message(STATUS "${name} was not found; fetching ${repository} ${tag}")
  FetchContent_Declare(${name} GIT_REPOSITORY https://${repository}.git GIT_TAG ${tag}
                       GIT_SHALLOW ON SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
  set(${name}_BINARY_DIR "${${name}_BINARY_DIR}" PARENT_SCOPE)
endfunction()

# For libraries whose own build is not wanted: only their headers become the target.
function(weft_fetch_headers name repository tag target folder)
  weft_fetch(${name} ${repository} ${tag} SOURCE_SUBDIR no-build)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${${name}_SOURCE_DIR}/${folder}")
endfunction()

find_package(Threads REQUIRED)

# Eigen's version file refuses every other major version, so the floor is checked by hand.
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Weft needs Eigen 3.4 or later, but found ${Eigen3_VERSION}; "
                      "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON fetches it")
elseif(NOT TARGET Eigen3::Eigen)
  weft_fetch_headers(eigen gitlab.com/libeigen/eigen 3.4.0 Eigen3::Eigen .)
endif()

find_package(fmt 9 QUIET)
if(NOT TARGET fmt::fmt)
  set(FMT_INSTALL ON)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  weft_fetch(fmt github.com/fmtlib/fmt 11.1.4)
endif()

find_package(ZLIB QUIET)
if(NOT TARGET ZLIB::ZLIB)
  # Compiled into Weft itself, so that the installed package does not need it.
  enable_language(C)
  weft_fetch(zlib github.com/madler/zlib v1.3.1 SOURCE_SUBDIR no-build)
  file(GLOB zlib_sources "${zlib_SOURCE_DIR}/*.c")
  add_library(weft_zlib OBJECT ${zlib_sources})
  set_target_properties(weft_zlib PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(weft_zlib PRIVATE HAVE_UNISTD_H)
  target_include_directories(weft_zlib SYSTEM PUBLIC "${zlib_SOURCE_DIR}")
endif()

# Only load_npz needs libzip, so a build without it goes ahead. Debian's CMake files for it fail
# unless its command-line tools are installed too.
find_path(LIBZIP_INCLUDE_DIR zipconf.h)
find_library(LIBZIP_LIBRARY zip)
add_library(weft::libzip INTERFACE IMPORTED)
if(LIBZIP_INCLUDE_DIR AND LIBZIP_LIBRARY)
  set(WEFT_SYSTEM_LIBZIP ON)
  target_include_directories(weft::libzip INTERFACE "${LIBZIP_INCLUDE_DIR}")
  target_link_libraries(weft::libzip INTERFACE "${LIBZIP_LIBRARY}")
else()
  set(WEFT_SYSTEM_LIBZIP OFF)
  message(STATUS "libzip was not found: load_npz will refuse every file")
  set_source_files_properties(io/npz.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_WITHOUT_LIBZIP)
endif()

find_package(nlohmann_json 3.11 QUIET)
if(NOT TARGET nlohmann_json::nlohmann_json)
  weft_fetch_headers(json github.com/nlohmann/json v3.11.3 nlohmann_json::nlohmann_json include)
endif()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(RANDOM123_INCLUDE_DIR)
  add_library(Random123::Random123 INTERFACE IMPORTED)
  target_include_directories(Random123::Random123 INTERFACE "${RANDOM123_INCLUDE_DIR}")
else()
  weft_fetch_headers(random123 github.com/DEShawResearch/random123 v1.14.0 Random123::Random123
                     include)
endif()

if(WEFT_BUILD_SAMPLES)
  find_package(CLI11 2.1 QUIET)
  if(NOT TARGET CLI11::CLI11)
    weft_fetch_headers(cli11 github.com/CLIUtils/CLI11 v2.4.2 CLI11::CLI11 include)
  endif()

  # For the gpt2 sample's tokenizer. Debian's package has no CMake files.
  find_path(PCRE2_INCLUDE_DIR pcre2.h)
  find_library(PCRE2_LIBRARY pcre2-8)
  add_library(PCRE2::8BIT INTERFACE IMPORTED)
  if(PCRE2_INCLUDE_DIR AND PCRE2_LIBRARY)
    target_include_directories(PCRE2::8BIT INTERFACE "${PCRE2_INCLUDE_DIR}")
    target_link_libraries(PCRE2::8BIT INTERFACE "${PCRE2_LIBRARY}")
  else()
    set(PCRE2_BUILD_TESTS OFF CACHE BOOL "")
    set(PCRE2_BUILD_PCRE2GREP OFF CACHE BOOL "")
    set(PCRE2_SUPPORT_JIT ON CACHE BOOL "")
    weft_fetch(pcre2 github.com/PCRE2Project/pcre2 pcre2-10.44)
    target_link_libraries(PCRE2::8BIT INTERFACE pcre2-8)
  endif()
endif()

if(WEFT_BUILD_TESTS)
  find_package(GTest 1.12 QUIET)
  if(NOT TARGET GTest::gmock_main)
    set(INSTALL_GTEST OFF)
    weft_fetch(googletest github.com/google/googletest v1.15.2)
  endif()
endif()

if(WEFT_BUILD_BENCH)
  find_package(benchmark 1.7 QUIET)
  if(NOT TARGET benchmark::benchmark)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    weft_fetch(benchmark github.com/google/benchmark v1.9.1)
  endif()
endif()
