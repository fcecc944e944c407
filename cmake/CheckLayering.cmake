# Run with cmake -P. A folder of include/weft may include only itself and the folders before it,
# and only native/ may include xsimd.
set(layers support target ir arith te autodiff schedule dsl lower autoschedule ops abi native
           module text pass emit runtime tune graph)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../include/weft)
file(GLOB_RECURSE headers RELATIVE ${root} ${root}/*.hpp ${root}/*.ipp)
list(FILTER headers INCLUDE REGEX /)

foreach(header IN LISTS headers)
  string(REGEX MATCH "^[^/]+" folder ${header})
  list(FIND layers ${folder} level)
  if(level EQUAL -1)
    message(SEND_ERROR "${header}: ${folder}/ is not in the list of layers")
  endif()
  file(STRINGS ${root}/${header} includes REGEX "^# *include")
  foreach(line IN LISTS includes)
    if(line MATCHES "\"")
      message(SEND_ERROR "${header}: write <weft/folder/file.hpp>, not: ${line}")
    elseif(line MATCHES "<xsimd/" AND NOT folder STREQUAL "native")
      message(SEND_ERROR "${header}: only native/ may include xsimd")
    elseif(line MATCHES "<weft/([^/>]+)")
      list(FIND layers ${CMAKE_MATCH_1} other)
      if(other EQUAL -1 OR other GREATER level)
        message(SEND_ERROR "${header}: ${folder}/ may not have ${line}")
      endif()
    endif()
  endforeach()
endforeach()
