# Seals an instruction set's objects, as the archive ARCHIVE. A partial link of COFF objects would
# spoil the tables that exceptions are unwound by. So instead, the set's name is appended to every
# symbol that it defines, but ENTRY, and to every section that the linker would share with others.

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

file(REMOVE ${ARCHIVE})
run(${AR} qc ${ARCHIVE} ${OBJECTS})

run(${NM} --portability --defined-only ${ARCHIVE})
# A capital marks a global symbol, and a dollar sign the name of a shared section.
string(REGEX MATCHALL "[^\n ]+ [A-Z] |[^\n ]+[$][^\n ]+ [a-z] " names "${output}")
list(TRANSFORM names REPLACE " . $" "")
list(REMOVE_DUPLICATES names)
list(REMOVE_ITEM names ${ENTRY})

list(TRANSFORM names REPLACE "(.+)" "--redefine-sym=\\1=\\1.${SET}" OUTPUT_VARIABLE options)
list(FILTER names INCLUDE REGEX "[$]")
list(TRANSFORM names REPLACE "(.+)" "--rename-section=\\1=\\1.${SET}")
string(JOIN "\n" options ${options} ${names})
file(WRITE ${ARCHIVE}.options "${options}")
run(${OBJCOPY} @${ARCHIVE}.options ${ARCHIVE})
