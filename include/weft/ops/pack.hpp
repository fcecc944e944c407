// Packs weights into panels ahead of time, so that a matrix multiplication need not pack them in
// each call.
#pragma once

#include <cstdint>

#include <weft/ops/apply.hpp>
#include <weft/target/target.hpp>

namespace weft {
namespace detail::operators {

constexpr bool check_width(const Expansion& op, std::int64_t width) {
  return op.check(width >= 1 && width <= 1024, {"give a width from 1 to 1024"});
}

constexpr Tensor define_pack(const Expansion& op, const Tensor& x, std::int64_t width) {
  if (!op.check_rank(x, 1, max_rank - 1) || !check_width(op, width)) {
    return x;
  }
  const Values whole = x.shape();
  const int last = whole.size() - 1;
  const Values shape = joined(
      joined({floordiv(whole[last] + (width - 1), width)}, part_of(whole, 0, last)), {width});
  return op.stage("", shape, [&](const Values& at) {
    const Value column = (at[0] * width) + at[last + 1];
    return select(column < whole[last], x(joined(part_of(at, 1, last + 1), {column})),
                  op.zero(x.type()));
  });
}

constexpr Tensor define_unpack(const Expansion& op, const Tensor& panels, const Value& columns) {
  if (!op.check_rank(panels, 2)) {
    return panels;
  }
  const Values whole = panels.shape();
  const int last = whole.size() - 2;
  const std::int64_t width = op.constant_of(whole.back());
  if (!op.check(width > 0, {"the last extent of ", panels.name().view(),
                            " is the width of a panel; give it as an integer"}) ||
      !op.require_equal(
          whole[0], floordiv(op.index(columns) + (width - 1), width),
          {"the panels of ", panels.name().view(), " and those that its columns need"})) {
    return panels;
  }
  return op.inlined("", joined(part_of(whole, 1, last + 1), {columns}), [&](const Values& at) {
    return panels(joined(joined({floordiv(at[last], width)}, part_of(at, 0, last)),
                         {floormod(at[last], width)}));
  });
}

}  // namespace detail::operators

namespace ops {

/// The width of panels that suits `target`, for products that are summed in `T`.
template <Element T>
constexpr std::int64_t panel_width(const Target& target = cpu::native()) {
  return std::int64_t{2} * target.lanes<T>();
}

/// `[..., n]` as `[ceil(n / width), ..., width]`, with zeros at the end.
template <Input X>
constexpr auto pack(const X& weights, std::int64_t width) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X> + 1>("pack", define_pack, weights, width);
}

/// The weights that `pack` made `panels` from, whose last extent was `columns`. It copies nothing.
template <Input X, detail::operators::AnyExtent Columns>
constexpr auto unpack(const X& panels, const Columns& columns) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X> - 1>("unpack", define_unpack, panels, columns);
}

}  // namespace ops
}  // namespace weft
