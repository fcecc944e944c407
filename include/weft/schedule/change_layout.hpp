// The plan that puts a tensor into the layout in which `precompute` takes it.
#pragma once

#include <cstdint>

#include <weft/schedule/schedule.hpp>

namespace weft {

/// A whole plan, whose kernel takes a tensor and writes what `precompute` wants for it.
constexpr void change_layout(Schedule& s, DataType type, const List<std::int64_t>& extents,
                             const List<LayoutPart>& parts,
                             detail::SourceLocation where = detail::SourceLocation::here()) {
  using namespace detail;
  ScheduleState& state = state_of(s);
  List<te::Value> shape;
  for (const std::int64_t extent : extents) {
    shape.push_back(Untyped::value(state, state.program.index(extent)));
  }
  const OperationId given = s.builder().placeholder("given", type, shape).reflect(state);
  state.adopt_new_operations();
  Call call{.primitive = Primitive::cache_read, .other = given, .stage = given, .where = where};
  call.layout.append(parts.begin(), parts.size());
  if (primitives::check_layout(state, call, given)) {
    const OperationId copy =
        primitives::define_copy(state, call, primitives::with_block_sizes(call.layout));
    state.adopt_new_operations();
    s.args(Stage<>(state, given), Stage<>(state, copy));
  }
}

}  // namespace weft
