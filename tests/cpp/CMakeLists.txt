add_subdirectory(cuda)
# The back end's symbols are hidden, so this test links the library's objects itself.
get_target_property(library_objects numkern SOURCES)
add_executable(test_cpu_backend cpu_backend.cpp ${library_objects})
add_dependencies(test_cpu_backend numkern)
target_link_libraries(test_cpu_backend PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME cpu_backend COMMAND test_cpu_backend)
add_subdirectory(wgpu)

foreach(name classic_blas complex_arrays complex_scalars concurrency dtypes)
  add_executable(test_${name} ${name}.cpp)
  target_link_libraries(test_${name} PRIVATE numkern Threads::Threads)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
