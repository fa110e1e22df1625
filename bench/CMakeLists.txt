file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(numkern-bench ${sources})
target_link_libraries(numkern-bench PRIVATE numkern)
# All that it times is in the library, so its own code is built for a short compile.
numkern_compile_in_batches(numkern-bench 0)
numkern_optimize(numkern-bench 1)
set_target_properties(numkern-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${NUMKERN_OUTPUT_DIR})

if(NOT SKBUILD)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/numkern)
  set_target_properties(numkern-bench PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_RPATH}/${libraries})
  install(TARGETS numkern-bench RUNTIME)
  return()
endif()

# A wheel's scripts land in <prefix>/bin, and its packages in one of these folders below the prefix,
# depending on the distribution and on whether the install is for a venv, a user or the system.
set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
set(package_folders
    lib/${python}/site-packages lib/${python}t/site-packages lib64/${python}/site-packages
    lib/${python}/dist-packages lib/python3/dist-packages lib/python/site-packages
    .) # pip install --target
list(TRANSFORM package_folders REPLACE "(.+)" "${CMAKE_INSTALL_RPATH}/../\\1/numkern")
set_target_properties(numkern-bench PROPERTIES INSTALL_RPATH "${package_folders}")
install(TARGETS numkern-bench RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
