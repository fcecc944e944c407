# weft_add_dispatched_library(NAME SOURCES file... TARGETS target... [LINK library...])
#
# Makes a static library in which each source is compiled once for each of the targets: the names
# of those in weft::cpu. weft::cpu::dispatch then chooses among the copies. The sources are built
# with NAME's options and the libraries in LINK, and whoever links NAME gets those too.
function(weft_add_dispatched_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;TARGETS;LINK")
  if(NOT arg_SOURCES OR NOT arg_TARGETS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: weft_add_dispatched_library(NAME SOURCES file... TARGETS target... "
                        "[LINK library...])")
  endif()
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" OR NOT CMAKE_NM OR NOT CMAKE_OBJCOPY)
    message(FATAL_ERROR "weft_add_dispatched_library needs ELF objects, nm and objcopy (binutils)")
  endif()

  # Oldest first, since a linker keeps the first copy of whatever is still shared.
  set(known sse2 sse4 avx2 avx_vnni avx512 avx512_vnni avx512_vbmi neon neon_dotprod neon_i8mm)
  set(flags_sse2 "-march=x86-64 -mno-sse3 -mno-bmi -mno-bmi2 -mno-lzcnt -mno-popcnt -mno-movbe")
  set(flags_sse4 "${flags_sse2} -msse4.1")
  set(flags_avx2 "${flags_sse2} -mavx2 -mfma")
  set(flags_avx_vnni "${flags_avx2} -mavxvnni")
  set(flags_avx512 "${flags_avx2} -mavx512f -mavx512dq -mavx512bw")
  set(flags_avx512_vnni "${flags_avx512} -mavx512vnni")
  set(flags_avx512_vbmi "${flags_avx512_vnni} -mavx512vbmi")
  set(flags_neon "-march=armv8-a")
  set(flags_neon_dotprod "-march=armv8.2-a+dotprod")
  set(flags_neon_i8mm "-march=armv8.2-a+dotprod+i8mm")
  list(JOIN known ", " names)
  foreach(target IN LISTS arg_TARGETS)
    if(NOT target IN_LIST known)
      message(FATAL_ERROR "weft_add_dispatched_library(${name}): there is no target ${target}; "
                          "choose from ${names}")
    endif()
  endforeach()

  add_library(${name} STATIC)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PUBLIC weft::weft ${arg_LINK})
  foreach(target IN LISTS known)
    if(NOT target IN_LIST arg_TARGETS)
      continue()
    endif()
    # These are linked last, so that they undo whatever other flags allow.
    add_library(${name}_${target} INTERFACE)
    target_compile_options(${name}_${target} INTERFACE "SHELL:${flags_${target}} -fno-lto")
    set(number 0)
    foreach(source IN LISTS arg_SOURCES)
      math(EXPR number "${number} + 1")
      set(copy ${name}_${target}_${number})
      add_library(${copy} OBJECT "${source}")
      target_link_libraries(${copy} PRIVATE weft::weft ${arg_LINK} ${name}_${target})
      foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
        set_property(TARGET ${copy} APPEND PROPERTY ${property} "$<TARGET_PROPERTY:${name},${property}>")
      endforeach()
      set_target_properties(${copy} PROPERTIES POSITION_INDEPENDENT_CODE ON)

      set(isolated "${CMAKE_CURRENT_BINARY_DIR}/${copy}$<CONFIG>.o")
      add_custom_command(OUTPUT "${isolated}"
        COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
          "-DINPUT=$<TARGET_OBJECTS:${copy}>" "-DOUTPUT=${isolated}" -DSUFFIX=${target}
          -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WeftIsolate.cmake"
        DEPENDS ${copy} "$<TARGET_OBJECTS:${copy}>"
        VERBATIM)
      target_sources(${name} PRIVATE "${isolated}")
    endforeach()
  endforeach()
endfunction()
