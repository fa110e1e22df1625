file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/kernels_cuda/* ${PROJECT_SOURCE_DIR}/kernels_wgsl/*)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded} -P ${embed_script}
  DEPENDS ${kernel_files} ${embed_script}
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(numkern_gpu OBJECT ${sources} ${embedded})
target_include_directories(numkern_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(numkern PRIVATE $<TARGET_OBJECTS:numkern_gpu>)
