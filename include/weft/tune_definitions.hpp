// The definitions that <weft/tune.hpp> adds to those of <weft/cuda_definitions.hpp>. With
// WEFT_SEPARATE_COMPILATION defined in every file of a program, exactly one of them includes this.
#pragma once

#include <weft/tune/freeze.ipp>
#include <weft/tune/knobs.ipp>
#include <weft/tune/log.ipp>
#include <weft/tune/model/cost_model.ipp>
#include <weft/tune/search.ipp>
#include <weft/tune/task.ipp>
