# What keeps a build short.

# ccache makes paths below its base folder relative, so that other checkouts and pip's temporary
# build folders share objects.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${PROJECT_BINARY_DIR} builds_in_checkout)
  if(builds_in_checkout)
    set(base ${PROJECT_SOURCE_DIR})
  else()
    cmake_path(GET PROJECT_BINARY_DIR ROOT_PATH base)
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${base} ${CCACHE})
endif()
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# pip puts build requirements at a new path each time, and ccache hashes the path of each header. So
# headers from wheels are read from a copy in this folder.
set(NUMKERN_THIRD_PARTY_DIR ${PROJECT_BINARY_DIR}/third_party)

# Most of a small file's compile time is its headers, so a target's files are compiled `count` at a
# time, or for 0 all as one. Their private names must therefore differ.
function(numkern_compile_in_batches target count)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${count})
endfunction()

# Lowers a release build's -O3, which only the CPU's kernels repay.
function(numkern_optimize target level)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O${level}>)
endfunction()
