# The instruction sets to build, narrowest first. The first needs no flags.
if(NUMKERN_CPU_SETS)
  # Given by the sanitizer builds, which are slow and need only a few.
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(NUMKERN_CPU_SETS neon)
elseif(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  message(FATAL_ERROR "numkern needs an x86-64 or AArch64 processor, not ${CMAKE_SYSTEM_PROCESSOR}")
elseif(APPLE)
  set(NUMKERN_CPU_SETS baseline) # Sealing a wider set needs GNU's binutils.
else()
  set(NUMKERN_CPU_SETS baseline avx2 avx512)
endif()
set(flags_avx2 -mavx2 -mfma -mf16c -mtune=haswell)
set(flags_avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c
                 -mtune=skylake-avx512 -mprefer-vector-width=512)

# The linker keeps one copy of each inline function, and might keep one that older processors
# cannot run. So a wider set's objects are joined into one, in which every symbol but the set's
# entry point is made local.
function(numkern_add_sealed_set isa)
  set(objects $<TARGET_OBJECTS:numkern_cpu_${isa}>)
  set(entry numkern_${isa}_kernels)
  if(WIN32)
    set(sealed ${CMAKE_CURRENT_BINARY_DIR}/${isa}_sealed.a)
    set(script ${CMAKE_CURRENT_SOURCE_DIR}/SealForWindows.cmake)
    add_custom_command(
      OUTPUT ${sealed}
      COMMAND ${CMAKE_COMMAND} -DSET=${isa} -DENTRY=${entry} -DOBJECTS=${objects} -DARCHIVE=${sealed}
              -DAR=${CMAKE_AR} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -P ${script}
      DEPENDS numkern_cpu_${isa} ${objects} ${script}
      VERBATIM)
    target_link_libraries(numkern PRIVATE ${sealed})
  else()
    set(sealed ${CMAKE_CURRENT_BINARY_DIR}/${isa}_sealed.o)
    add_custom_command(
      OUTPUT ${sealed}
      COMMAND ${CMAKE_LINKER} -r -o ${sealed} ${objects}
      COMMAND ${CMAKE_OBJCOPY} --remove-section=.group --keep-global-symbol=${entry} ${sealed}
      DEPENDS numkern_cpu_${isa} ${objects}
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(numkern PRIVATE ${sealed})
    set_source_files_properties(${sealed} TARGET_DIRECTORY numkern PROPERTIES GENERATED ON)
  endif()
  add_custom_target(numkern_cpu_${isa}_sealed DEPENDS ${sealed})
  add_dependencies(numkern numkern_cpu_${isa}_sealed)
endfunction()

foreach(isa IN LISTS NUMKERN_CPU_SETS)
  set(target numkern_cpu_${isa})
  add_library(${target} OBJECT)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(DEFINED flags_${isa})
    target_compile_options(${target} PRIVATE ${flags_${isa}} -fno-lto
                                             $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    if(WIN32)
      # GCC spills wide vectors with aligned moves, though it aligns Windows' stack only to 16 bytes.
      target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
    endif()
    numkern_add_sealed_set(${isa})
  else()
    target_sources(numkern PRIVATE $<TARGET_OBJECTS:${target}>)
  endif()
  numkern_compile_in_batches(${target} 12)
  target_compile_definitions(${target} PRIVATE NK_ISA=${isa})
  # Clang lacks `#pragma GCC ivdep`, and checks for overlap at run time instead.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-pragmas>)
  target_include_directories(${target} SYSTEM PRIVATE ${NUMKERN_THIRD_PARTY_DIR})
endforeach()
# GCC 12 takes the deliberately undefined vectors in its own AVX-512 header for mistakes.
if(TARGET numkern_cpu_avx512 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(numkern_cpu_avx512 PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
# xsimd's NEON wrappers must be inlined through pointers, which light optimisation fails to do.
if(TARGET numkern_cpu_neon)
  target_compile_options(numkern_cpu_neon PRIVATE -O3)
endif()

# Compiles sources once for each set, with NK_ISA naming its namespace. They must have no dynamic
# initialisers at namespace scope, which would run on every processor.
function(numkern_add_cpu_set_sources)
  foreach(isa IN LISTS NUMKERN_CPU_SETS)
    target_sources(numkern_cpu_${isa} PRIVATE ${ARGN})
  endforeach()
endfunction()
