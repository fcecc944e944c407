// Functions by name, with their types erased, and `call_packed`.
#pragma once

#include <weft/runtime/function_registry.hpp>
#include <weft/runtime/packed_call.hpp>
#include <weft/weft.hpp>
