# A Python script that calls an exported kernel. It uses the generator from ../from_c.
set(library ${CMAKE_CURRENT_BINARY_DIR}/libfilters.so)
add_custom_command(OUTPUT ${library}
  COMMAND blur_generator --output=${library} --compiler=${CMAKE_CXX_COMPILER} --no-openmp
  DEPENDS blur_generator VERBATIM)
add_custom_target(example_from_python ALL DEPENDS ${library})
add_test(NAME example/from_python COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/blur.py ${library})
