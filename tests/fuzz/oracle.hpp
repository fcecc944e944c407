// What a program means, worked out from its own nodes with no part of Weft's compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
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
  std::int64_t alignment = 0;  ///< In bytes, if the plan was promised one
};

struct Data {
  std::vector<Argument> arguments;
  std::string mistake;  ///< Why the program must be refused, if running it shows that
};

Data expected_data(const Program& program);

/// Dense and row-major.
struct Elements {
  Numbers extents;
  Numbers bits;

  /// -1 outside
  std::int64_t position_of(const Numbers& point) const {
    std::int64_t position = 0;
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (point[i] < 0 || point[i] >= extents[i]) {
        return -1;
      }
      position = position * extents[i] + point[i];
    }
    return position;
  }

  Numbers point_at(std::int64_t position) const {
    Numbers point = extents;
    for (std::size_t i = point.size(); i > 0; --i) {
      point[i - 1] = std::exchange(position, position / extents[i - 1]) % extents[i - 1];
    }
    return point;
  }

  /// Out of range, any value will do: a back end that makes such a read faults or is refused.
  std::int64_t at(const Numbers& point) const {
    const std::int64_t position = position_of(point);
    return position < 0 ? 0 : bits[position];
  }
};

void fill_input(const Program& program, int number, Elements& values);

/// `old` is what an `inout` holds before the call, and is otherwise null.
Argument lay_out(const Program& program, TensorChoice choice, const Numbers& strides,
                 const Elements& values, const Elements* old);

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
