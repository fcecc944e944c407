// Exchanging tensors with other libraries through DLPack, with no copies.
#pragma once

#include <weft/abi/dlpack.hpp>
#include <weft/array.hpp>
