# Only the innermost routines need vectors. The rest knows neither the set nor the dtype.
numkern_add_backend_objects(numkern_cpu_conv column_strip.cpp convolution.cpp correlation.cpp
                            loops.cpp patch.cpp phases.cpp schedule.cpp stencil.cpp transfer.cpp)
numkern_add_cpu_set_sources(${CMAKE_CURRENT_SOURCE_DIR}/routines.cpp
                            ${CMAKE_CURRENT_SOURCE_DIR}/stencil_tile.cpp
                            ${CMAKE_CURRENT_SOURCE_DIR}/winograd.cpp)
