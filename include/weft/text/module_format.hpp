// The name and the version of the file format for modules. module/fields.hpp lists its keys.
#pragma once

#include <weft/module/fields.hpp>
#include <weft/text/json_document.hpp>

namespace weft::detail::saved {

inline constexpr Format module_format{"weft.module", 2};

}  // namespace weft::detail::saved
