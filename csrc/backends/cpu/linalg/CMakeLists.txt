numkern_add_backend_objects(numkern_cpu_linalg factorization.cpp lapack.cpp)
numkern_optimize(numkern_cpu_linalg 1)
numkern_add_cpu_set_sources(${CMAKE_CURRENT_SOURCE_DIR}/small.cpp)
