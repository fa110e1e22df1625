# The plan and the loops know an instruction set only by its Microkernels, so they are built once.
numkern_add_backend_objects(numkern_cpu_gemm batches.cpp layout.cpp loops.cpp plan.cpp)

set(per_set dots.cpp epilogue.cpp gemm.cpp pack.cpp quantized_pack.cpp quantized_rows.cpp
            thin.cpp tile.cpp)
list(TRANSFORM per_set PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
numkern_add_cpu_set_sources(${per_set})
