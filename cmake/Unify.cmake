# Each file that includes Weft spends most of its time on the library, in the compiler and in
# clang-tidy alike. So sources are built several to a unit.
#
#   weft_unify(RESULT NAME FILES_IN_UNIT [WRAP [EXCEPT PATTERN]] SOURCES...)
#
# sets RESULT to the units. With WRAP, each source goes in a namespace of its own, after all headers.
# Those that match PATTERN define what a header declares, so they count as headers.
# Clang's analyzer looks into included sources only if the unit is named UnifiedSource.

function(weft_unify result name size)
  cmake_parse_arguments(PARSE_ARGV 3 ARG WRAP EXCEPT "")
  set(sources ${ARG_UNPARSED_ARGUMENTS})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  list(LENGTH sources count)
  math(EXPR last "${count} - 1")
  set(units)
  foreach(first RANGE 0 ${last} ${size})
    list(SUBLIST sources ${first} ${size} members)
    set(headers)
    set(body)
    foreach(source IN LISTS members)
      set(line "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      if(ARG_EXCEPT AND source MATCHES "${ARG_EXCEPT}")
        string(STRIP "${line}" line)
        list(APPEND headers "${line}")
        continue()
      elseif(ARG_WRAP)
        file(STRINGS ${source} includes REGEX "^#include")
        list(APPEND headers ${includes})
        # In a namespace, main is an ordinary function, which clang-tidy would have made static.
        file(STRINGS ${source} main REGEX "^int main\\(")
        string(REGEX REPLACE "(.+) {" "extern \\1;\n" main "${main}")
        string(MD5 digest ${source})
        set(line "namespace file_${digest} {\n${main}${line}}\n")
      endif()
      string(APPEND body "${line}")
    endforeach()
    list(REMOVE_DUPLICATES headers)
    list(JOIN headers "\n" head)
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/UnifiedSource-${name}-${first}.cpp)
    file(CONFIGURE OUTPUT ${unit} CONTENT "@head@\n@body@" @ONLY)
    list(APPEND units ${unit})
  endforeach()
  set_source_files_properties(${units} PROPERTIES
    COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set(${result} ${units} PARENT_SCOPE)
endfunction()
