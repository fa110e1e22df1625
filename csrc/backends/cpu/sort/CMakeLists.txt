# Only the innermost routines need vectors, or know the dtype.
numkern_add_backend_objects(numkern_cpu_sort counting.cpp network.cpp plan.cpp sort.cpp word_sort.cpp)
numkern_optimize(numkern_cpu_sort 2)
numkern_add_cpu_set_sources(${CMAKE_CURRENT_SOURCE_DIR}/routines.cpp)
