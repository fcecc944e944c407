// The graph layer: whole programs, from text or C++ to fused kernels. `build` needs Linux.
#pragma once

#include <weft/graph/builder.hpp>
#include <weft/graph/extend/custom.hpp>
#include <weft/graph/extend/pattern_pass.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/run/build.hpp>
#include <weft/graph/run/evaluate.hpp>
#include <weft/graph/text/text.hpp>
#include <weft/graph/walk.hpp>
#include <weft/ops/all.hpp>
#include <weft/tune.hpp>

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/graph_definitions.hpp>
#endif
