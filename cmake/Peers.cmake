# The libraries that Weft is measured against, as the targets weft_openblas, weft_onednn, weft_eigen,
# weft_opencv and weft_halide. A peer that is missing has no target.

set(WEFT_PEERS_DIR "" CACHE PATH "Where cmake/peers.sh has installed the benchmarks' peers")

function(weft_add_peer name include_dir)
  add_library(weft_${name} INTERFACE)
  target_include_directories(weft_${name} SYSTEM INTERFACE ${include_dir})
  target_link_libraries(weft_${name} INTERFACE ${ARGN})
endfunction()

function(weft_add_installed_peer name folder include_dir)
  set(prefix ${WEFT_PEERS_DIR}/${folder})
  if(NOT WEFT_PEERS_DIR OR NOT EXISTS ${prefix}/installed)
    return()
  endif()
  list(TRANSFORM ARGN PREPEND ${prefix}/ OUTPUT_VARIABLE libraries)
  weft_add_peer(${name} ${prefix}/${include_dir} ${libraries})
  # They run with the libstdc++ beside them, which is newer than the one that the linker sees.
  target_link_options(weft_${name} INTERFACE LINKER:--allow-shlib-undefined)
endfunction()

weft_add_installed_peer(openblas openblas include lib/libopenblas.so)
weft_add_installed_peer(onednn libraries include lib/libdnnl.so)
weft_add_installed_peer(eigen libraries include/eigen3)
weft_add_installed_peer(opencv libraries include/opencv4
  lib/libopencv_imgproc.so lib/libopencv_core.so)
weft_add_installed_peer(halide halide halide/include halide/lib64/libHalide.so)

# The system's OpenBLAS is enough for the demo and the tests. Its OpenMP build shares our thread
# pool, where the pthread build's pool would spin against ours and slow both.
if(NOT TARGET weft_openblas)
  find_path(WEFT_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas-openmp openblas)
  find_library(WEFT_OPENBLAS_LIBRARY openblas PATH_SUFFIXES openblas-openmp)
  if(WEFT_OPENBLAS_INCLUDE_DIR AND WEFT_OPENBLAS_LIBRARY)
    weft_add_peer(openblas ${WEFT_OPENBLAS_INCLUDE_DIR} ${WEFT_OPENBLAS_LIBRARY})
  endif()
endif()
if(TARGET weft_openblas)
  target_compile_definitions(weft_openblas INTERFACE WEFT_HAVE_OPENBLAS)
endif()
