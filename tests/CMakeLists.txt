# Besides `kernel`, which is always built, and `threads`, which repeats some of the others.
set(WEFT_TEST_SUITES core gpu graph tune fuzz diagnostics docs package
  CACHE STRING "The suites of tests to build")
foreach(suite IN LISTS WEFT_TEST_SUITES)
  set(has_${suite} ON)
endforeach()

# Optimising the tests' own code would take longer than it saves in running them.
set(WEFT_TEST_FLAGS "" CACHE STRING "Flags for the tests' own sources, but not for the library")
set(WEFT_TEST_KERNEL_FLAGS "" CACHE STRING "More flags for the tests of static kernels")
# What judges the library runs for long, so only a release build's -O3 is taken down for it.
set(checker_flags $<$<CONFIG:Release>:${WEFT_TEST_FLAGS}>)
foreach(layer IN ITEMS cuda tune)  # Their time goes to lowering and to the interpreter.
  target_compile_options(weft_${layer}_compiled PRIVATE $<$<CONFIG:>:${WEFT_TEST_FLAGS}>)
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/Unify.cmake)

find_package(Catch2 REQUIRED)  # 2.13 or 3

# For the tests that run the compiler themselves.
set(include_flags -I${PROJECT_SOURCE_DIR}/include
  -idirafter${WEFT_HANA_INCLUDE_DIR} -idirafter${WEFT_XSIMD_INCLUDE_DIR})
set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only ${include_flags})

add_library(harness STATIC harness/everywhere.cpp harness/lowered.cpp)
target_include_directories(harness PUBLIC . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(harness PUBLIC weft_development weft::jit_compiled Catch2::Catch2)
target_compile_options(harness PUBLIC ${WEFT_TEST_FLAGS})
# The linker keeps the first copy of an inline function, which should be the library's optimised one.
target_link_options(harness INTERFACE
  "LINKER:--whole-archive,$<TARGET_FILE:weft_jit_compiled>,--no-whole-archive")
target_compile_definitions(harness PUBLIC
  WEFT_TEST_CXX="${CMAKE_CXX_COMPILER}" WEFT_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  WEFT_TEST_PYTHON="${WEFT_PYTHON}")

target_precompile_headers(harness PRIVATE <weft/jit.hpp> harness/catch.hpp)
if(Catch2_VERSION VERSION_LESS 3)
  # Version 2 has no library. Unoptimised and uninstrumented, its main builds in a third of the time.
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
  target_compile_features(catch_main PRIVATE cxx_std_20)
  target_compile_options(catch_main PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
else()
  add_library(catch_main ALIAS Catch2::Catch2WithMain)
endif()

find_package(Threads REQUIRED)

# `./dev test PATTERN` relies on these names: the test NAME needs only the target NAME_tests.
function(weft_add_tests name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE harness catch_main Threads::Threads)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

# Each folder is a program of its own, so that a change rebuilds and runs only the tests of its layer.
function(weft_add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  list(FILTER sources EXCLUDE REGEX resources_test)  # It replaces operator new.
  weft_unify(units ${folder} 12 WRAP ${sources})
  weft_add_tests(${folder} ${units})
  target_precompile_headers(${folder}_tests REUSE_FROM harness)
endfunction()

# Kernels that the C++ compiler builds, ahead of time or at run time.
foreach(folder IN ITEMS native emit runtime explain)
  weft_add_folder(${folder})
endforeach()
target_sources(native_tests PRIVATE native/resources_test.cpp)
get_target_property(native_sources native_tests SOURCES)
set_property(SOURCE ${native_sources} APPEND PROPERTY COMPILE_OPTIONS ${WEFT_TEST_KERNEL_FLAGS})
find_package(OpenMP QUIET COMPONENTS CXX)  # Exports use it even where WEFT_OPENMP is off.
target_compile_definitions(harness PUBLIC
  WEFT_TEST_HAS_OPENMP=$<IF:$<BOOL:${OpenMP_CXX_FOUND}>,true,false>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(harness PUBLIC WEFT_TEST_QEMU="${CMAKE_CROSSCOMPILING_EMULATOR}")
endif()

# Static kernels under -Ofast. Clang has deprecated that name for the same flags.
weft_add_tests(fast_math flags/fast_math_test.cpp)
set_property(SOURCE flags/fast_math_test.cpp PROPERTY COMPILE_OPTIONS
  $<IF:$<CXX_COMPILER_ID:GNU>,-Ofast,-O3> -ffast-math -fno-sanitize=all)
target_link_options(fast_math_tests PRIVATE -ffast-math)

if(has_gpu OR has_graph OR has_tune OR has_fuzz OR has_core OR has_threads)
  include(gpu/Gpu.cmake)
  include(fuzz/Fuzz.cmake)
endif()

# The core at run time, checked by the interpreter.
if(has_core)
  if(NOT WEFT_PYTHON OR NOT WEFT_EIGEN_INCLUDE_DIR OR NOT WEFT_DLPACK_INCLUDE_DIR)
    message(FATAL_ERROR "Weft's tests need python3-numpy, libeigen3-dev and libdlpack-dev")
  endif()
  foreach(folder IN ITEMS support target arith te autodiff schedule dsl lower autoschedule ops abi
                          module text pass)
    weft_add_folder(${folder})
  endforeach()
  target_link_libraries(abi_tests PRIVATE weft::dlpack)
  target_include_directories(abi_tests SYSTEM PRIVATE ${WEFT_EIGEN_INCLUDE_DIR})

  file(GLOB sources CONFIGURE_DEPENDS fuzz/*_test.cpp)
  weft_add_tests(fuzzer ${sources})
  target_link_libraries(fuzzer_tests PRIVATE fuzzer)
  target_precompile_headers(fuzzer_tests REUSE_FROM harness)
endif()

if(has_graph)
  weft_add_folder(graph)
  target_link_libraries(graph_tests PRIVATE on_gpu weft::graph_compiled)
  set_tests_properties(graph PROPERTIES COST 110)  # The longest start first.
endif()

# The tuner forks and builds much, so it is tested once, where there are no sanitizers.
if(has_tune)
  weft_add_folder(tune)
  target_link_libraries(tune_tests PRIVATE on_gpu weft::tune_compiled)

  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    add_executable(two_ranks tune/mpi/two_ranks.cpp)
    target_link_libraries(two_ranks PRIVATE weft_development weft::tune_compiled MPI::MPI_CXX)
    target_compile_options(two_ranks PRIVATE ${WEFT_TEST_FLAGS})
    if(WEFT_LINT)  # Its source is linted with the others.
      target_link_libraries(tune_tests PRIVATE MPI::MPI_CXX)
    endif()
    add_custom_target(tune_mpi_tests DEPENDS two_ranks)
    add_test(NAME tune/mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:two_ranks>)
    set(environment WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache OMPI_ALLOW_RUN_AS_ROOT=1
      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm=isolated
      OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none)
    set_tests_properties(tune/mpi PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
  endif()
endif()

# For ThreadSanitizer: the test cases that have "thread" in their names, and start some.
if(has_threads)
  file(GLOB candidates CONFIGURE_DEPENDS pass/*.cpp runtime/*.cpp graph/*.cpp)
  set(threaded_sources)
  foreach(source IN LISTS candidates)
    file(STRINGS ${source} includes REGEX "^#include <(thread|future)>")
    if(includes)
      list(APPEND threaded_sources ${source})
    endif()
  endforeach()
  weft_unify(threaded_units threads 7 WRAP ${threaded_sources})
  add_executable(threads_tests ${threaded_units} native/resources_test.cpp)
  target_link_libraries(threads_tests PRIVATE harness catch_main on_gpu weft::graph_compiled)
  add_test(NAME threads COMMAND threads_tests *thread*)
endif()

if(has_diagnostics)
  # Wrong programs, and what the compiler says about them. Most of their time would go to parsing
  # the library, so those that include all of it start from a precompiled header.
  set(precompiled ${CMAKE_CURRENT_BINARY_DIR}/precompiled)
  file(MAKE_DIRECTORY ${precompiled}/weft)
  set(precompile_Clang -fpch-instantiate-templates)
  set(use_precompiled_Clang -include-pch ${precompiled}/weft/weft.hpp.gch)
  set(use_precompiled_GNU -I${precompiled})
  add_test(NAME precompile COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 ${include_flags}
    ${precompile_${CMAKE_CXX_COMPILER_ID}} -x c++-header ${PROJECT_SOURCE_DIR}/include/weft/weft.hpp
    -o ${precompiled}/weft/weft.hpp.gch)
  set_tests_properties(precompile PROPERTIES FIXTURES_SETUP precompiled)
  file(GLOB wrong_programs CONFIGURE_DEPENDS compile_errors/*.cpp)
  foreach(source IN LISTS wrong_programs)
    cmake_path(GET source STEM name)
    file(STRINGS ${source} includes_all REGEX "^#include <weft/weft.hpp>")
    set(compiler ${check_syntax})
    if(includes_all)
      list(INSERT compiler 1 ${use_precompiled_${CMAKE_CXX_COMPILER_ID}})
    endif()
    add_test(NAME compile_error/${name}
      COMMAND ${CMAKE_COMMAND} "-DCOMPILER=${compiler}" -DSOURCE=${source}
              -P ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/expect_error.cmake)
    set_tests_properties(compile_error/${name} PROPERTIES FIXTURES_REQUIRED precompiled)
  endforeach()

  # Under UBSan, g++ takes fewer expressions as constant: no test of a pointer for null, for one.
  add_test(NAME constant_under_sanitizers COMMAND ${check_syntax} -fsanitize=address,undefined
    ${WEFT_CONSTEXPR_FLAGS_${CMAKE_CXX_COMPILER_ID}} ${PROJECT_SOURCE_DIR}/examples/auto_matmul.cpp
    ${PROJECT_SOURCE_DIR}/examples/blur.cpp)

  # What lowering costs in constant evaluation, which is counted and so does not vary between runs.
  add_test(NAME budget COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/budget/budget.sh check ${check_syntax})
endif()

# check_docs.py says how to add a block of code to the docs.
if(has_docs)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  add_test(NAME docs
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/check_docs.py
      ${CMAKE_CURRENT_BINARY_DIR}/docs.cpp ${check_syntax} -DWEFT_SEPARATE_COMPILATION
      ${WEFT_CONSTEXPR_FLAGS_${CMAKE_CXX_COMPILER_ID}}
      -Wall -Wextra -Wpedantic -Werror -Wno-unused -Wno-unused-parameter
      -I${PROJECT_SOURCE_DIR}/examples -I${CMAKE_CURRENT_SOURCE_DIR}/docs
      -idirafter${WEFT_JSON_INCLUDE_DIR} -idirafter${WEFT_DLPACK_INCLUDE_DIR}
      -isystem${WEFT_EIGEN_INCLUDE_DIR})
endif()

if(has_package)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${CMAKE_CXX_COMPILER})
  set_tests_properties(package PROPERTIES COST 90)
endif()
