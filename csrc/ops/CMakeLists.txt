file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_objects(numkern_ops ${sources})
numkern_optimize(numkern_ops 2)
