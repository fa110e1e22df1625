# The target numkern_headers, which lays the headers out in NUMKERN_HEADERS_DIR as they are installed.
set(NUMKERN_HEADERS_DIR ${PROJECT_BINARY_DIR}/include)
set(NUMKERN_MAIN_HEADER ${NUMKERN_HEADERS_DIR}/numkern/numkern.h)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS csrc/*.h csrc/*.def)
list(FILTER headers EXCLUDE REGEX "/csrc/(backends|bindings)/")
set(export_script ${PROJECT_SOURCE_DIR}/cmake/ExportHeaders.cmake)
add_custom_command(
  OUTPUT ${NUMKERN_MAIN_HEADER}
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${PROJECT_SOURCE_DIR}/csrc -DOUTPUT=${NUMKERN_HEADERS_DIR}
          -P ${export_script}
  DEPENDS ${headers} ${export_script} ${PROJECT_SOURCE_DIR}/cmake/installed_headers.txt
  VERBATIM)
add_custom_target(numkern_headers ALL DEPENDS ${NUMKERN_MAIN_HEADER})
