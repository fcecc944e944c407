# Compiles SOURCE with COMPILER, and passes if that gives one short error with the text of each
# "// says:" line in it.
set(most_lines 24)

execute_process(COMMAND ${COMPILER} ${SOURCE} RESULT_VARIABLE status ERROR_VARIABLE output)
if(status EQUAL 0)
  message(FATAL_ERROR "it compiled")
endif()

string(REGEX MATCHALL "\n" lines "${output}")
string(REGEX MATCHALL "error: " errors "${output}")
list(LENGTH lines line_count)
list(LENGTH errors error_count)
if(line_count GREATER most_lines OR NOT error_count EQUAL 1)
  message(FATAL_ERROR "${error_count} errors in ${line_count} lines:\n${output}")
endif()

# Clang quotes a message in chunks.
string(REGEX REPLACE "\"}, (weft::detail::)?Says<[a-z0-9]+>{\"" "" joined "${output}")
file(STRINGS ${SOURCE} expectations REGEX "^// says: ")
if(NOT expectations)
  message(FATAL_ERROR "the source has no says: line")
endif()
foreach(expectation IN LISTS expectations)
  string(SUBSTRING "${expectation}" 9 -1 text)
  string(FIND "${joined}" "${text}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "\"${text}\" is not in:\n${output}")
  endif()
endforeach()
