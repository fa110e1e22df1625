file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
numkern_add_objects(numkern_core ${sources})
numkern_optimize(numkern_core 2)
# Its headers define hundreds of everyday words as macros.
set_source_files_properties(platform/windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
