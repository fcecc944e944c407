#pragma once

#include <weft/target/host.hpp>

template <weft::Target target>
float scaled(float x, unsigned shift);
