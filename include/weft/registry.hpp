// Functions by name, with their types erased, and `call_packed`.
#pragma once

#include <weft/runtime/registry/function_registry.hpp>
#include <weft/runtime/registry/packed_call.hpp>
#include <weft/weft.hpp>

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/registry/registry.ipp>
#endif
