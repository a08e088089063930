# Settings for the project's own targets. None of them reaches a consumer.
function(weft_own_target target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-braces
                         $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()
