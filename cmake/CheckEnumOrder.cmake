# Run with cmake -P. The order of an enumeration means nothing, so the library may not compare its
# enumerators with < or >, or compute with their numbers. Handles, whose names end in Id, may be.
# This reads text: it misses a comparison of two variables that have none of the usual names.
cmake_minimum_required(VERSION 3.25)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../include/weft)
file(GLOB_RECURSE headers RELATIVE ${root} ${root}/*.hpp ${root}/*.ipp)

set(enumerations Type Manner)  # Aliases
foreach(header IN LISTS headers)
  file(STRINGS ${root}/${header} declarations REGEX "enum class ")
  string(REGEX MATCHALL "enum class [A-Za-z]+" names "${declarations}")
  list(APPEND enumerations ${names})
endforeach()
list(TRANSFORM enumerations REPLACE "enum class " "")
list(FILTER enumerations EXCLUDE REGEX "Id$")
list(JOIN enumerations "|" any_enumeration)

# clang-format puts spaces around a comparison, and none around the brackets of a template.
set(word "[A-Za-z_0-9:.]+")
set(qualified "${word}::[a-z_0-9]+")
set(number "static_cast<${word}>\\(${qualified}\\)")
set(sign "[-+<>]=?")
set(suspects " ${sign} ${qualified}|${qualified} ${sign} | ${sign} ${number}|${number} ${sign} ")
set(variables "[ (._>](op|kind|primitive|builtin|storage) [<>]=? [a-z_.]+[ )]")

foreach(header IN LISTS headers)
  file(READ ${root}/${header} text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "[ \n]+" " " text "${text}")
  string(REGEX MATCHALL "${suspects}" uses "${text}")
  list(FILTER uses INCLUDE REGEX "(^|[ (:])(${any_enumeration})::[a-z]")
  string(REGEX MATCHALL "${variables}" comparisons "${text}")
  foreach(use IN LISTS uses comparisons)
    string(STRIP "${use}" use)
    message(SEND_ERROR "${header}: `${use}` relies on the order of an enumeration; "
                       "ask its table, or name the enumerators")
  endforeach()
endforeach()
