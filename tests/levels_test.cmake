# Of an inline function that several objects have, the linker keeps one. If that came from a higher
# level, it would crash an older processor. So whatever those objects share must name their level.
execute_process(COMMAND ${NM} --defined-only ${OBJECTS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" shared "${symbols}")
if(NOT shared)
  message(FATAL_ERROR "The objects have no functions: ${OBJECTS}")
endif()
# The destructor of an Error has no vector code.
list(FILTER shared EXCLUDE REGEX "avx2|avx512|weft5ErrorD|__clang_call_terminate")
if(shared)
  message(FATAL_ERROR "Code for any processor may get these from a higher level: ${shared}")
endif()
