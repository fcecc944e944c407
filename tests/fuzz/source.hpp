// The parts of a program as C++.
#pragma once

#include <string>
#include <vector>

#include "fuzz/program.hpp"

namespace fuzz {

using Words = std::vector<std::string>;

const char* type_name(DataType type);
std::string variable(const Program& program, TensorChoice tensor);

/// `node` is made of constants and dims.
std::string extent_source(const Program& program, const Node& node);

/// The lines that define a stage's tensors, for the typed front end.
std::string stage_source(const Program& program, int number);

}  // namespace fuzz
