find_package(pybind11 3.0 CONFIG REQUIRED)
file(COPY ${pybind11_INCLUDE_DIR}/pybind11 DESTINATION ${NUMKERN_THIRD_PARTY_DIR})
set_target_properties(pybind11::pybind11_headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
                                                            ${NUMKERN_THIRD_PARTY_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
numkern_compile_in_batches(_core 21)
numkern_optimize(_core 2)
target_compile_definitions(_core PRIVATE NUMKERN_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE numkern Threads::Threads)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # See thread_exit.cpp.
  target_link_options(_core PRIVATE LINKER:--wrap=__gxx_personality_v0)
endif()
install(TARGETS _core LIBRARY DESTINATION ${NUMKERN_INSTALL_DIR})
