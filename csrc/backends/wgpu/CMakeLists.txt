file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_backend_objects(numkern_wgpu ${sources})
numkern_optimize(numkern_wgpu 1)
target_include_directories(numkern_wgpu SYSTEM PUBLIC ${NUMKERN_THIRD_PARTY_DIR})

# wgpu-native ships beside the library, which opens it on first use.
set(shipped_name libwgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX})
configure_file(${WGPU_LIBRARY} ${NUMKERN_OUTPUT_DIR}/${shipped_name} COPYONLY)
install(FILES ${NUMKERN_OUTPUT_DIR}/${shipped_name} DESTINATION ${NUMKERN_INSTALL_DIR})
target_compile_definitions(numkern_wgpu PUBLIC NUMKERN_WGPU_LIBRARY="${shipped_name}")
