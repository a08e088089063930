# CPack runs this before it packs anything.
if(CPACK_WEFT_CPU_ARCH STREQUAL native)
  message(FATAL_ERROR "This build is for this machine's processor alone. For a package, use the "
                      "preset `package`, or set WEFT_CPU_ARCH to any")
endif()
