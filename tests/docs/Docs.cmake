# The docs' code compiles, and their links resolve. check_docs.py says how to add a block.
# The blocks are examples, so they are checked in the tree that builds those, and only once.
if(WEFT_BUILD_EXAMPLES)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  add_test(NAME docs
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/check_docs.py
      ${CMAKE_CURRENT_BINARY_DIR}/docs.cpp ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
      -DWEFT_SEPARATE_COMPILATION ${WEFT_CONSTEXPR_FLAGS_${CMAKE_CXX_COMPILER_ID}}
      -Wall -Wextra -Wpedantic -Werror -Wno-unused -Wno-unused-parameter
      -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/examples -I${CMAKE_CURRENT_LIST_DIR}
      -idirafter${WEFT_HANA_INCLUDE_DIR} -idirafter${WEFT_XSIMD_INCLUDE_DIR}
      -idirafter${WEFT_JSON_INCLUDE_DIR})
endif()
