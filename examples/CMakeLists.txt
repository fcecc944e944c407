# Each example checks its own result, so each is also a test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE weft_development)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  add_test(NAME example/${name} COMMAND example_${name})
endforeach()

if(TARGET weft_openblas)
  target_link_libraries(example_gemm PRIVATE weft_openblas)
endif()
