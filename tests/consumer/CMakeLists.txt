# A user's project, which package_test.cmake builds against an installed Weft.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
