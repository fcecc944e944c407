// Every entry header. Both files of the program include it, and must link together.
#pragma once

#include <weft/array.hpp>
#include <weft/cuda.hpp>
#include <weft/dlpack.hpp>
#include <weft/explain.hpp>
#include <weft/graph.hpp>
#include <weft/jit.hpp>
#include <weft/ops.hpp>
#include <weft/plan.hpp>
#include <weft/registry.hpp>
#include <weft/tune.hpp>
#include <weft/tune_mpi.hpp>
#include <weft/weft.hpp>

void register_successor();
