set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)

find_program(WEFT_LOOPS_GCC g++)
find_program(WEFT_LOOPS_CLANG NAMES clang++-19 clang++)
if(NOT (WEFT_LOOPS_GCC AND WEFT_LOOPS_CLANG))
  message(STATUS "Weft: the benchmarks of pixels need both g++ and clang++, and are left out")
  return()
endif()

# A project has one C++ compiler, and each of the two vectorizes loops that the other does not.
function(weft_add_loops program compiler)
  cmake_path(GET compiler FILENAME name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${program}-loops-${name}.o)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/peers/loops.cpp)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${compiler} -std=c++20 -O3 -march=native ${ARGN} -Wall -Wextra -fPIC
            -I${PROJECT_SOURCE_DIR}/benchmarks -MD -MF ${object}.d -c ${source} -o ${object})
  target_sources(${program} PRIVATE ${object})
endfunction()

# weft_add_pixels(PROGRAM [FLAG...])
function(weft_add_pixels program)
  add_executable(${program} main.cpp ../runner.cpp workloads.cpp weft.cpp peers/halide.cpp
    peers/opencv.cpp peers/libm.cpp)
  target_compile_options(${program} PRIVATE ${ARGN})
  target_link_libraries(${program} PRIVATE weft_contest weft::jit_compiled benchmark::benchmark
    weft_halide weft_opencv)
  weft_add_loops(${program} ${WEFT_LOOPS_GCC} ${ARGN})
  weft_add_loops(${program} ${WEFT_LOOPS_CLANG} ${ARGN})
endfunction()

weft_add_pixels(weft_pixels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT WEFT_LINT)
  weft_add_pixels(weft_pixels_avx2 -mno-avx512f -DWEFT_BENCHMARK_AVX2)
endif()
