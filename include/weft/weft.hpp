// The static path: define tensors, schedule them, and `compile` the plan into a kernel.
#pragma once

// First, so that the commonest errors do not begin with a chain of includes.
#include <weft/dsl/operators.hpp>
#include <weft/te/assignment.hpp>

// The rest
#include <weft/native/compile.hpp>
#include <weft/plan.hpp>
