# weft_add_generated_library(NAME GENERATOR target [ARGS argument...] [FLAGS flag...] [NO_OPENMP])
#
# Runs an executable whose main returns weft::generator_main(module, argc, argv), and makes a static
# library of what it exports. Whoever links the library can include "NAME.h", from C or C++, and
# needs nothing of Weft. ARGS go to the generator first, and FLAGS to the compiler.
function(weft_add_generated_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_OPENMP GENERATOR "ARGS;FLAGS")
  if(NOT arg_GENERATOR OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: weft_add_generated_library(NAME GENERATOR target "
                        "[ARGS argument...] [FLAGS flag...] [NO_OPENMP])")
  endif()

  set(options "--compiler=${CMAKE_CXX_COMPILER}")
  foreach(flag IN LISTS arg_FLAGS)
    list(APPEND options "--flag=${flag}")
  endforeach()
  if(WEFT_OPENMP AND NOT arg_NO_OPENMP)
    find_package(OpenMP QUIET COMPONENTS CXX)
  else()
    set(OpenMP_CXX_FOUND OFF)
  endif()
  if(NOT OpenMP_CXX_FOUND)
    list(APPEND options --no-openmp)
  endif()

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${name}.generated")
  add_custom_command(
    OUTPUT "${directory}/${name}.o" "${directory}/${name}.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${directory}"
    COMMAND ${arg_GENERATOR} ${arg_ARGS} "--output=${directory}/${name}.o" ${options}
    DEPENDS ${arg_GENERATOR}
    COMMENT "Generating the kernels of ${name}"
    VERBATIM)

  add_library(${name} STATIC "${directory}/${name}.o" "${directory}/${name}.h")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} INTERFACE "${directory}")
  target_link_libraries(${name} INTERFACE m)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${name} INTERFACE ${OpenMP_CXX_LIBRARIES})
  endif()
endfunction()
