# The target weft::onnx.
foreach(entry onnx onnx.h)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${WEFT_INCLUDE_DIR}/weft/${entry}" SYMBOLIC)
endforeach()

file(GLOB_RECURSE onnx_sources CONFIGURE_DEPENDS onnx/*.cpp)
add_library(weft_onnx ${onnx_sources})
weft_optional_library(onnx)
# Headers only, so the installed package need not find it.
target_include_directories(weft_onnx SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
# It only builds and writes graphs.
target_compile_options(weft_onnx PRIVATE $<$<CONFIG:Release>:-O1>)
install(FILES onnx.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)

# A program that only loads models then links nothing that saves them.
foreach(source IN LISTS onnx_sources)
  string(REGEX MATCH "/onnx/(format|load|save)/" folder "${source}")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP onnx_${CMAKE_MATCH_1})
endforeach()
