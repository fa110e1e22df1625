include(InstructionSets.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp attention/*.cpp fourier/*.cpp generator/*.cpp indexing/*.cpp
     runtime/*.cpp tiles/*.cpp)
numkern_add_backend_objects(numkern_cpu ${sources})
list(TRANSFORM NUMKERN_CPU_SETS REPLACE "(.+)" "NK_SET(\\1)" OUTPUT_VARIABLE set_list)
list(JOIN set_list " " set_list)
file(CONFIGURE OUTPUT instruction_sets.inc CONTENT "${set_list}\n")
target_include_directories(numkern_cpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Joined into one store, a compensated sum's total would have to wait for its error term.
set_source_files_properties(indexing/transfer.cpp PROPERTIES COMPILE_OPTIONS
                                                             -fno-tree-slp-vectorize)

file(GLOB simd_sources CONFIGURE_DEPENDS simd/*.cpp)
numkern_add_cpu_set_sources(${simd_sources})
# Lets the compiler vectorise the comparisons in a saturating cast. No result changes.
set_source_files_properties(simd/cast.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
# On x86, GCC keeps independent chains of arithmetic apart unless it is asked to interleave them.
set_source_files_properties(
  simd/apply.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# Processors predict a few comparisons much better than one jump with many targets, and loads that
# GCC hoists above them would take the accumulator's registers.
set_source_files_properties(
  simd/fused.cpp PROPERTIES COMPILE_OPTIONS
                            "-fno-jump-tables;$<$<CXX_COMPILER_ID:GNU>:-fno-code-hoisting>")

add_subdirectory(gemm)
add_subdirectory(conv)
add_subdirectory(sort)
add_subdirectory(linalg)
