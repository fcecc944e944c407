// The dims and the inputs that several plans share.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

namespace contest::plans {

using namespace weft;

inline constexpr auto height = dim("height");
inline constexpr auto width = dim("width");
inline constexpr auto rgb = placeholder<std::uint8_t>("rgb", height, width, 3);
inline constexpr auto image = placeholder<std::uint8_t>("image", height, width);

/// Vectorizes a row of interleaved pixels as one contiguous run of their channels.
constexpr void vectorize_channels(const auto& stage) {
  stage.vectorize(stage.fuse(stage.axis(1), stage.axis(2)));
}

}  // namespace contest::plans
