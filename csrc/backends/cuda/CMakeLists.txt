# api/ opens NVIDIA's libraries, plan/ turns operations into source and launch shapes without a GPU,
# and runtime/ loads and launches those.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_backend_objects(numkern_cuda ${sources})
numkern_optimize(numkern_cuda 1)
