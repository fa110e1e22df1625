# What a build for Windows needs besides csrc/core/platform/windows.cpp.

if(NOT MINGW OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  message(FATAL_ERROR "On Windows, numkern needs MinGW-w64's GCC. Put its g++ on PATH, and set "
                      "CMAKE_GENERATOR=Ninja and CXX=g++")
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${NUMKERN_OUTPUT_DIR})
# Each inline function is a section, and an ordinary object file holds only 65,535.
add_compile_options(-Wa,-mbig-obj)
add_compile_definitions(_WIN32_WINNT=0x0A00)
# So that users need none of GCC's own DLLs.
add_link_options(-static LINKER:--exclude-libs,ALL $<$<CONFIG:Release>:-s>)
