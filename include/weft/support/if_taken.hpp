// The choice that every registry offers when a name is in use.
#pragma once

#include <cstdint>

namespace weft {

enum class IfTaken : std::uint8_t { refuse, replace };

}  // namespace weft
