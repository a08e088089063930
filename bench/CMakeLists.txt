add_executable(weft_bench main.cpp models.cpp reductions.cpp)
weft_own_target(weft_bench)
target_link_libraries(weft_bench PRIVATE weft::weft benchmark::benchmark fmt::fmt)
