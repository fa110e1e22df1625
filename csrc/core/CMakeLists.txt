file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_objects(numkern_core ${sources})
numkern_optimize(numkern_core 2)
