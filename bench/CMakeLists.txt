add_executable(weft_bench main.cpp models.cpp reductions.cpp)
weft_own_target(weft_bench)
target_link_libraries(weft_bench PRIVATE weft::weft benchmark::benchmark fmt::fmt)

# peers/run builds this for itself. The target only keeps it compiling, and under the linter.
add_library(weft_bench_limits OBJECT peers/limits.cpp)
weft_own_target(weft_bench_limits)
target_compile_options(weft_bench_limits PRIVATE -fopenmp -Wno-psabi)
