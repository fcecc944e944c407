// What a plan is written with: tensors, schedules, targets and views, but no compiler.
#pragma once

// First, so that the commonest errors do not begin with a chain of includes.
#include <weft/dsl/operators.hpp>
#include <weft/te/assignment.hpp>

// The rest
#include <weft/abi/executor.hpp>
#include <weft/abi/view.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/dsl/assignment.hpp>
#include <weft/dsl/border.hpp>
#include <weft/dsl/elementwise.hpp>
#include <weft/dsl/functions.hpp>
#include <weft/dsl/intrinsic.hpp>
#include <weft/dsl/opaque.hpp>
#include <weft/dsl/reduce.hpp>
#include <weft/dsl/reducer.hpp>
#include <weft/dsl/scan.hpp>
#include <weft/dsl/setting_steps.hpp>
#include <weft/dsl/shape.hpp>
#include <weft/dsl/steps.hpp>
#include <weft/dsl/tensor.hpp>
#include <weft/schedule/automatic.hpp>
#include <weft/schedule/change_layout.hpp>
#include <weft/schedule/schedule.hpp>
#include <weft/support/error.hpp>
#include <weft/target/host.hpp>
#include <weft/target/target.hpp>
