file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(numkern_core OBJECT ${sources})
target_sources(numkern PRIVATE $<TARGET_OBJECTS:numkern_core>)
