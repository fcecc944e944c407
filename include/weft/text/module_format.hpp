// The name and the version of the saved form of a module. module/fields.hpp has its keys.
#pragma once

#include <weft/module/fields.hpp>
#include <weft/text/json_document.hpp>

namespace weft::detail::saved {

inline constexpr Format module_format{"weft.module", 1};

}  // namespace weft::detail::saved
