// The run-time path: `lower`, `jit`, `interpret`, `reference`, `emit_cpp`, saving and exporting.
#pragma once

#include <weft/emit/emit.hpp>
#include <weft/module/module.hpp>
#include <weft/module/structure.hpp>
#include <weft/module/trace.hpp>
#include <weft/module/walk.hpp>
#include <weft/pass/lower.hpp>
#include <weft/runtime/export.hpp>
#include <weft/runtime/interpret.hpp>
#include <weft/runtime/jit.hpp>
#include <weft/text/json.hpp>
#include <weft/text/print.hpp>
#include <weft/weft.hpp>

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/jit_definitions.hpp>
#endif
