file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(numkern-bench ${sources})
target_link_libraries(numkern-bench PRIVATE numkern Threads::Threads)
# All that it times is in the library, so its own code is built for a short compile.
numkern_compile_in_batches(numkern-bench 0)
numkern_optimize(numkern-bench 1)
set_target_properties(numkern-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${NUMKERN_OUTPUT_DIR})

if(SKBUILD)
  # Beside the library. The command of that name is numkern/_bench.py, which starts this.
  install(TARGETS numkern-bench RUNTIME DESTINATION ${NUMKERN_INSTALL_DIR})
else()
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/numkern)
  set_target_properties(numkern-bench PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_RPATH}/${libraries})
  install(TARGETS numkern-bench RUNTIME)
endif()
