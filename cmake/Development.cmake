# Settings for Weft's own tests, examples and benchmarks. None of them reaches a user's build.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${WEFT_CCACHE})
endif()

_weft_add_targets(${PROJECT_SOURCE_DIR}/include)
set_target_properties(weft::weft PROPERTIES SYSTEM OFF)  # We do want the warnings.

# A compiler that we have not tried may warn, rightly or not. That must not stop whoever only wants
# to run an example or a benchmark.
if(WEFT_BUILD_TESTS)
  set(weft_werror -Werror)
endif()

add_library(weft_development INTERFACE)
target_link_libraries(weft_development INTERFACE weft::weft)
target_compile_options(weft_development INTERFACE -Wall -Wextra -Wpedantic ${weft_werror})
foreach(layer IN ITEMS jit cuda tune graph)
  target_link_libraries(weft_${layer}_compiled PRIVATE weft_development)
endforeach()

find_path(WEFT_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)

# A machine may have several Pythons, and NumPy in only one.
function(weft_has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(WEFT_PYTHON python3 VALIDATOR weft_has_numpy)

include(${CMAKE_CURRENT_LIST_DIR}/Peers.cmake)
