# Writes lint_units.txt, the files that ./dev lint gives to clang-tidy. Each file costs it half a
# minute for the library alone, so the sources are gathered into a few units. A source that no unit
# takes is listed by itself. This tree is configured, never built.

include(${CMAKE_CURRENT_LIST_DIR}/Unify.cmake)

file(GLOB_RECURSE unlinted CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  tests/*.cpp examples/*.cpp benchmarks/*.cpp)
# These do not compile, on purpose.
list(FILTER unlinted EXCLUDE REGEX "^tests/compile_errors/")
set(lint_units)

# weft_lint_together(NAME TARGET PATTERN [WRAP]) takes the remaining sources that match PATTERN, and
# gives them the flags of TARGET.
function(weft_lint_together name target pattern)
  set(sources ${unlinted})
  list(FILTER sources INCLUDE REGEX "${pattern}")
  list(REMOVE_ITEM unlinted ${sources})
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
  list(LENGTH sources count)
  weft_unify(unit ${name} ${count} ${ARGN} ${sources})
  target_sources(${target} PRIVATE ${unit})
  if(NOT name STREQUAL programs)  # That unit checks the library, so the others skip it.
    set_property(SOURCE ${unit} TARGET_DIRECTORY ${target}
      APPEND PROPERTY COMPILE_OPTIONS --system-header-prefix=weft/)
  endif()
  list(APPEND lint_units ${unit})
  return(PROPAGATE unlinted lint_units)
endfunction()

# The slowest units come first, so that the cores finish together.
if(TARGET weft_benchmarks)
  weft_lint_together(entries weft_benchmarks
    "^benchmarks/(products|networks|streams|lowering|pixels/weft|vectorize/)")
endif()

# Replacing operator new, as this file does, cannot be done inside a namespace.
list(REMOVE_ITEM unlinted tests/native/resources_test.cpp)
weft_lint_together(layers tune_tests "^tests/(gpu|tune|graph)/|^benchmarks/gpu" WRAP)
target_include_directories(tune_tests PRIVATE benchmarks)
target_compile_definitions(tune_tests PRIVATE WEFT_CUDA_INCLUDE_DIR="${WEFT_CUDA_INCLUDE_DIR}")
target_link_libraries(abi_tests PRIVATE fuzzer)
weft_lint_together(core abi_tests "_test\\.cpp$" WRAP)
weft_lint_together(emulator emulator "^tests/emulator/")

# This unit is header-only, and includes every header, so it is where the library is checked.
target_include_directories(example_gemm PRIVATE examples benchmarks tests
  examples/dispatch tests/package/project tests/portable/dispatch)
target_include_directories(example_gemm SYSTEM PRIVATE ${WEFT_EIGEN_INCLUDE_DIR})
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
target_link_libraries(example_gemm PRIVATE MPI::MPI_CXX)
weft_lint_together(programs example_gemm
  "^examples/|^tests/(package|portable)/|^benchmarks/(accuracy|calls|compile_time|contractions|gradients)"
  WRAP EXCEPT "/(scaled_sum|copy|second)[.]cpp$")

weft_lint_together(speed weft_fuzz_speed "^benchmarks/speed/")

list(APPEND unlinted tests/native/resources_test.cpp)
weft_lint_together(harness abi_tests "^tests/")

if(TARGET weft_benchmarks)
  target_link_libraries(weft_benchmarks PRIVATE weft_opencv)
  weft_lint_together(pipelines weft_pipelines "^benchmarks/pipelines/")
  weft_lint_together(tuning weft_tuning "^benchmarks/tuning/")
  weft_lint_together(peers weft_benchmarks "^benchmarks/(peers/|graphs/|pixels/(peers/|workloads))")
  weft_lint_together(workloads weft_benchmarks "^benchmarks/(main|runner|workloads)")
else()
  list(FILTER unlinted EXCLUDE REGEX "^benchmarks/")  # The peers' headers are missing.
endif()

list(TRANSFORM unlinted PREPEND ${PROJECT_SOURCE_DIR}/)
list(APPEND lint_units ${unlinted})
list(JOIN lint_units "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/lint_units.txt "${lines}\n")
