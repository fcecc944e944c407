// `NdArray`, which owns its elements; printing arrays; and NumPy's .npy files.
#pragma once

#include <weft/abi/nd_array.hpp>
#include <weft/text/npy.hpp>
#include <weft/text/print_array.hpp>
#include <weft/weft.hpp>
