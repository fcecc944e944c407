# The fuzzer builds its samples as this tree is built. ./dev fuzz reads the same options.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz/*.cpp)
list(FILTER fuzzer_sources EXCLUDE REGEX "(_test|/main)\\.cpp$")
weft_unify(fuzzer_units fuzzer 20 ${fuzzer_sources})
add_library(fuzzer STATIC EXCLUDE_FROM_ALL ${fuzzer_units})
target_include_directories(fuzzer PUBLIC .)
target_link_libraries(fuzzer PUBLIC on_gpu)
target_compile_options(fuzzer PRIVATE ${checker_flags})

if(has_fuzz)
  add_executable(weft_fuzz fuzz/main.cpp)
  target_link_libraries(weft_fuzz PRIVATE fuzzer)
  target_compile_options(weft_fuzz PRIVATE ${checker_flags})
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  separate_arguments(fuzz_options UNIX_COMMAND
    "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
  if(NOT CMAKE_BUILD_TYPE)
    list(APPEND fuzz_options ${WEFT_TEST_FLAGS})
  endif()
  list(APPEND fuzz_options ${include_flags} -I${CMAKE_CURRENT_SOURCE_DIR}
    ${WEFT_CONSTEXPR_FLAGS_${CMAKE_CXX_COMPILER_ID}})
  list(TRANSFORM fuzz_options PREPEND --flag=)
  list(APPEND fuzz_options --compiler=${CMAKE_CXX_COMPILER})
  list(JOIN fuzz_options "\n" option_lines)
  file(GENERATE OUTPUT fuzz_options.txt CONTENT "${option_lines}\n")
  add_custom_target(fuzz_tests DEPENDS weft_fuzz)
  add_test(NAME fuzz COMMAND weft_fuzz ${fuzz_options}
    --programs=1000 --save-every=5 --jit-every=20 --compile-every=200 --emulate-every=20
    --library-jit-every=5)
  set_tests_properties(fuzz PROPERTIES COST 100)
endif()
