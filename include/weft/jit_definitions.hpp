// The definitions behind <weft/jit.hpp>. With WEFT_SEPARATE_COMPILATION defined in every file of a
// program, exactly one of them includes this.
#pragma once

#include <weft/emit/emit.ipp>
#include <weft/module/equality.ipp>
#include <weft/module/front_end.ipp>
#include <weft/module/module.ipp>
#include <weft/module/nodes.ipp>
#include <weft/module/reflection.ipp>
#include <weft/module/statements.ipp>
#include <weft/module/trace.ipp>
#include <weft/module/verify.ipp>
#include <weft/module/walk.ipp>
#include <weft/pass/config.ipp>
#include <weft/pass/context.ipp>
#include <weft/pass/instruments.ipp>
#include <weft/pass/lower.ipp>
#include <weft/pass/lowering_pipeline.ipp>
#include <weft/pass/pass.ipp>
#include <weft/pass/timer.ipp>
#include <weft/runtime/export/export.ipp>
#include <weft/runtime/interpret/interpret.ipp>
#include <weft/runtime/interpret/reference.ipp>
#include <weft/runtime/jit/jit.ipp>
#include <weft/runtime/kernel.ipp>
#include <weft/runtime/registry/loop_times.ipp>
#include <weft/runtime/registry/registry.ipp>
#include <weft/text/load_module.ipp>
#include <weft/text/print.ipp>
#include <weft/text/save_module.ipp>
#include <weft/text/trace_json.ipp>
