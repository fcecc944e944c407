// What a program means, worked out from its own nodes with no part of Weft's compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/program.hpp"

namespace fuzz {

using Numbers = std::vector<std::int64_t>;

/// The memory of a tensor argument, as the bits of each element. It starts at a multiple of 64.
struct Argument {
  DataType type = DataType::float32;
  Numbers extents;
  Numbers strides;
  std::int64_t start = 0;  ///< Where the view points
  Numbers before;
  Numbers after;
};

struct Data {
  std::vector<Argument> arguments;
  std::string mistake;  ///< Why the program must be refused, if running it shows that
};

Data expected_data(const Program& program);

/// What memory holds where nothing has been written.
std::int64_t poison(DataType type);

/// Of a node of the kind `call` or `saturate`.
std::int64_t function_value(const Node& node, const Numbers& operands);

/// Where a border other than the constant one finds `index`. Requires: `extent` is positive.
std::int64_t index_inside(Border border, std::int64_t index, std::int64_t extent);

/// One term of a reduction, and where `argmax` would say that it is.
struct Term {
  std::int64_t bits;
  std::int64_t position;
};

/// Of a node of the kind `reduce`. The terms are in the order of its axes.
std::int64_t reduction_value(const Node& node, const std::vector<Term>& terms);

}  // namespace fuzz
