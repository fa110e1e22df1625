find_package(pybind11 3.0 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_definitions(_core PRIVATE NUMKERN_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE numkern)
install(TARGETS _core LIBRARY DESTINATION numkern)
