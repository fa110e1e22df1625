# Script: copies the headers of installed_headers.txt from the folder SOURCES to OUTPUT/numkern.
# Their includes gain the prefix numkern/, so that they cannot meet a program's own.
cmake_minimum_required(VERSION 3.24)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/installed_headers.txt rows REGEX "^[^#]")
foreach(row IN LISTS rows)
  string(REGEX MATCH "([^ ]+) +([^ ]+)" row "${row}")
  list(APPEND headers ${CMAKE_MATCH_1})
  set(installed_${CMAKE_MATCH_1} numkern/${CMAKE_MATCH_2})
endforeach()

file(REMOVE_RECURSE ${OUTPUT}/numkern)
foreach(header IN LISTS headers)
  file(READ ${SOURCES}/${header} text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  foreach(included IN LISTS includes)
    if(NOT DEFINED installed_${included})
      message(FATAL_ERROR "${header} is installed, so it may not include the internal ${included}")
    endif()
    string(REPLACE "#include \"${included}\"" "#include \"${installed_${included}}\"" text "${text}")
  endforeach()
  file(WRITE ${OUTPUT}/${installed_${header}} "${text}")
endforeach()
