file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_objects(numkern_graph ${sources})
numkern_optimize(numkern_graph 2)
