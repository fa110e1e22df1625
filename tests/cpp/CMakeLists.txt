add_subdirectory(cuda)
# The back end's symbols are hidden, so this test links the library's objects itself.
get_target_property(library_objects numkern SOURCES)
add_executable(test_cpu_backend cpu_backend.cpp ${library_objects})
add_dependencies(test_cpu_backend numkern)
target_link_libraries(test_cpu_backend PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME cpu_backend COMMAND test_cpu_backend)
add_subdirectory(wgpu)

add_executable(test_classic_blas classic_blas.cpp)
target_link_libraries(test_classic_blas PRIVATE numkern)
add_test(NAME classic_blas COMMAND test_classic_blas)
