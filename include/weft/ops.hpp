// The operator library, in the namespace `weft::ops`, and all of the static path.
#pragma once

#include <weft/ops/all.hpp>
#include <weft/weft.hpp>
