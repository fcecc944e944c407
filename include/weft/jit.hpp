// The run-time path: `lower`, `jit`, `interpret`, `reference`, `emit_cpp`, passes, saving,
// exporting.
#pragma once

#include <weft/emit/emit.hpp>
#include <weft/module/module.hpp>
#include <weft/module/reflection.hpp>
#include <weft/module/structure.hpp>
#include <weft/module/trace.hpp>
#include <weft/module/walk.hpp>
#include <weft/pass/context.hpp>
#include <weft/pass/instruments.hpp>
#include <weft/pass/lower.hpp>
#include <weft/plan.hpp>
#include <weft/runtime/export/export.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/runtime/registry/function_registry.hpp>
#include <weft/runtime/registry/loop_times.hpp>
#include <weft/runtime/registry/packed_call.hpp>
#include <weft/text/json.hpp>
#include <weft/text/print.hpp>

#ifdef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/no_compile.hpp>
#else
#include <weft/jit_definitions.hpp>
#include <weft/weft.hpp>
#endif
