// Every operator of the library, with no compiler.
#pragma once

#include <weft/ops/attention.hpp>
#include <weft/ops/convolution.hpp>
#include <weft/ops/cumulative.hpp>
#include <weft/ops/einsum.hpp>
#include <weft/ops/elementwise.hpp>
#include <weft/ops/gradient.hpp>
#include <weft/ops/indexing.hpp>
#include <weft/ops/matmul.hpp>
#include <weft/ops/normalization.hpp>
#include <weft/ops/pack.hpp>
#include <weft/ops/pooling.hpp>
#include <weft/ops/rearrange.hpp>
#include <weft/ops/reductions.hpp>
#include <weft/ops/softmax.hpp>
#include <weft/ops/sparse.hpp>
