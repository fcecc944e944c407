# Run with cmake -P. A folder of include/weft may include only itself and the folders before it, and
# only native/ may include xsimd. A subfolder that is not listed is part of its parent. The folders
# for GPUs follow native/, so the static path cannot include them.
cmake_minimum_required(VERSION 3.25)

set(layers platform support target ir arith isa te autodiff schedule dsl
           lower/checks lower/nest lower/storage lower/math lower/optimize lower/vector lower
           cost autoschedule ops abi native lower/gpu autoschedule/gpu module text pass emit emit/cuda
           runtime runtime/registry runtime/interpret runtime/jit runtime/export runtime/cuda
           explain tune graph)
set(most_files 25)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../include/weft)
file(GLOB_RECURSE headers RELATIVE ${root} ${root}/*.hpp ${root}/*.ipp)
list(FILTER headers INCLUDE REGEX /)

# Sets RESULT to the position of the header's layer, or to -1.
function(level_of result header)
  cmake_path(GET header PARENT_PATH folder)
  if(NOT folder IN_LIST layers)
    cmake_path(GET folder PARENT_PATH folder)
  endif()
  list(FIND layers "${folder}" ${result})
  return(PROPAGATE ${result})
endfunction()

foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  list(APPEND folders ${folder})
  level_of(level ${header})
  if(level EQUAL -1)
    message(SEND_ERROR "${header}: ${folder}/ is not in the list of layers")
  endif()
  file(STRINGS ${root}/${header} includes REGEX "^# *include")
  foreach(line IN LISTS includes)
    if(line MATCHES "\"")
      message(SEND_ERROR "${header}: write <weft/folder/file.hpp>, not: ${line}")
    elseif(line MATCHES "<xsimd/" AND NOT folder STREQUAL "native")
      message(SEND_ERROR "${header}: only native/ may include xsimd")
    elseif(line MATCHES "<weft/([^>]+)")
      level_of(other ${CMAKE_MATCH_1})
      if(other EQUAL -1 OR other GREATER level)
        message(SEND_ERROR "${header}: ${folder}/ may not have ${line}")
      endif()
    endif()
  endforeach()
endforeach()

list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders ITEMS .)
  file(GLOB files LIST_DIRECTORIES false ${root}/${folder}/*)
  list(LENGTH files count)
  if(count GREATER most_files)
    message(SEND_ERROR "${folder}/ has ${count} files, and the limit is ${most_files}; split it")
  endif()
endforeach()

# Only platform/ may include the system's headers, or ask which system this is. The others have the
# standard library and Weft's dependencies.
set(portable_include "<([a-z_]+|(stdint|stdio|omp|mpi)\\.h|(weft|boost|xsimd|nlohmann|dlpack)/[^>]+)>")
file(GLOB_RECURSE portable RELATIVE ${root} ${root}/*.hpp ${root}/*.ipp)
list(FILTER portable EXCLUDE REGEX ^platform/)
foreach(header IN LISTS portable)
  file(STRINGS ${root}/${header} lines REGEX "^# *(include|if|elif)")
  foreach(line IN LISTS lines)
    if(line MATCHES "include *[(]?<" AND NOT line MATCHES "${portable_include}")
      message(SEND_ERROR "${header}: only platform/ may use a system header, as in: ${line}")
    elseif(line MATCHES "__linux|__unix|_WIN32|_WIN64|__MINGW|__APPLE__|__GLIBC")
      message(SEND_ERROR "${header}: only platform/ may ask which system this is, as in: ${line}")
    endif()
  endforeach()
endforeach()
