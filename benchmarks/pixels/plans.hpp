// Weft's kernels on pixels and interleaved data, each with a schedule written by hand.
#pragma once

#include "pixels/plans/colour.hpp"
#include "pixels/plans/filters.hpp"
#include "pixels/plans/resampling.hpp"
#include "pixels/plans/signals.hpp"
