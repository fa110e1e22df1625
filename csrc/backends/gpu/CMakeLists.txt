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
numkern_add_objects(numkern_gpu ${sources} ${embedded})
numkern_optimize(numkern_gpu 1)
target_include_directories(numkern_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# On its own, so that a change to a kernel's text recompiles little.
set_source_files_properties(kernel_text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
