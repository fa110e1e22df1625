file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(numkern PRIVATE ${sources})
