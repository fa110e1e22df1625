# Script: copies the C++ interface from the folder SOURCES to OUTPUT/numkern.
cmake_minimum_required(VERSION 3.24)

# Copies a header and all that it includes. Their includes gain the prefix numkern/, so that they
# cannot meet a program's own.
function(export_header source destination)
  if(EXISTS ${OUTPUT}/numkern/${destination})
    return()
  endif()
  file(READ ${SOURCES}/${source} text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  string(REPLACE "#include \"" "#include \"numkern/" text "${text}")
  file(WRITE ${OUTPUT}/numkern/${destination} "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  foreach(header IN LISTS includes)
    export_header(${header} ${header})
  endforeach()
endfunction()

file(REMOVE_RECURSE ${OUTPUT}/numkern)
export_header(ops/numkern.h numkern.h)
