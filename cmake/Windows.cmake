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

# MinGW's own mathematical functions use the x87 unit, whose pow and sin can be off by hundreds of
# ULP. This import library comes before them, and names Microsoft's, which are part of Windows.
set(math_double acos asin atan atan2 cos cosh exp exp2 expm1 fma fmod log log10 log1p log2 pow sin
                sinh tan tanh)
list(TRANSFORM math_double APPEND f OUTPUT_VARIABLE math_float)
string(JOIN "\n" math_exports EXPORTS hypot ${math_double} ${math_float} "")
file(CONFIGURE OUTPUT ucrt_math.def
     CONTENT "LIBRARY api-ms-win-crt-math-l1-1-0.dll\n${math_exports}")
execute_process(COMMAND ${CMAKE_DLLTOOL} --input-def ucrt_math.def --output-lib libucrt_math.a
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
string(PREPEND CMAKE_CXX_STANDARD_LIBRARIES "\"${PROJECT_BINARY_DIR}/libucrt_math.a\" ")
