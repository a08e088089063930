# A user's project. Configure it with -Dweft_ROOT=<an installed Weft>, build it and run ctest.
cmake_minimum_required(VERSION 3.16)
project(released LANGUAGES CXX)

find_package(weft REQUIRED COMPONENTS testing)
enable_testing()
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_subdirectory(fd81480)
