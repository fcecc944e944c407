# Run with cmake -P. Copies the object INPUT to OUTPUT, with SUFFIX added to the names of its inline
# functions, their groups, and constant tables that may point to them.
#
# A linker keeps any one copy of an inline function, such as a member of std::string. Were that the
# copy built for AVX-512, the whole program would need AVX-512. Variables keep their names, and so
# stay shared.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND "${NM}" --defined-only --format=sysv "${INPUT}"
  OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE " " "" table "${table}")
string(REGEX MATCHALL "[^\n]+" rows "${table}")

set(renames "")
foreach(row IN LISTS rows)
  if(NOT row MATCHES "^([^|]+)\\|[^|]*\\|(.)\\|.*\\|([^|]*)$")
    continue()
  endif()
  set(symbol "${CMAKE_MATCH_1}")
  set(kind "${CMAKE_MATCH_2}")
  set(section "${CMAKE_MATCH_3}")
  if(kind STREQUAL "T" AND NOT symbol MATCHES "Xtl(N4weft|NS[0-9A-Z]*_)6Target")
    message(FATAL_ERROR "Every copy of a dispatched source defines ${symbol}, and the linker would take "
      "any of them. Make it static, inline or a template of weft::Target, or move it out of the library.")
  elseif(kind MATCHES "[Wn]" OR
         (kind MATCHES "[Vu]" AND section MATCHES "^\\.data\\.rel\\.ro" AND NOT symbol MATCHES "^_ZTI"))
    list(APPEND renames "${symbol} ${symbol}.${SUFFIX}\n")
  endif()
endforeach()

list(REMOVE_DUPLICATES renames)
string(JOIN "" text ${renames})
file(WRITE "${OUTPUT}.renames" "${text}")
execute_process(COMMAND "${OBJCOPY}" "--redefine-syms=${OUTPUT}.renames" "${INPUT}" "${OUTPUT}"
  COMMAND_ERROR_IS_FATAL ANY)
