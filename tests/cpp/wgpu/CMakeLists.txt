# The back end's symbols are hidden in the library, so the tests link its objects themselves.
add_executable(test_wgpu main.cpp features.cpp pace.cpp runtime.cpp)
target_link_libraries(test_wgpu PRIVATE numkern_wgpu numkern Threads::Threads ${CMAKE_DL_LIBS})

foreach(name all_features no_immediates no_subgroups no_64_bit_types transfers recycled_blocks
             threads limits out_of_memory invalid_shader invalid_command device_loss
             bounded_submissions sliced_dispatches slices_cover_the_grid measured_rate
             rate_is_found_despite_waits tiles_follow_the_adapter)
  add_test(NAME wgpu.${name} COMMAND test_wgpu ${name})
  set_tests_properties(wgpu.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
