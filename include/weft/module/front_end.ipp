// The one compiled copy of each function that the front end calls through `precompiled`.
#pragma once

#include <weft/schedule/schedule.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/te/builder.hpp>

#ifdef WEFT_SEPARATE_COMPILATION

namespace weft::detail {

template <auto function, class Result, class First, class... Rest>
Result Precompiled<function, Result(First, Rest...)>::call_compiled(First&& first, Rest&&... rest) {
  return call_inline(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
}

template struct Precompiled<&Program::use>;
template struct Precompiled<apply_operator>;
template struct Precompiled<&Definition::add_axes>;
template struct Precompiled<&Graph::parameter>;
template struct Precompiled<&LoopRef::resolve>;
template struct Precompiled<finish_with_reductions>;
template struct Precompiled<&Graph::placeholder>;
template struct Precompiled<&NamedReduction::over>;
template struct Precompiled<&Clauses::reduce_named>;
template struct Precompiled<&Clauses::finish>;
template struct Precompiled<&Untyped::element>;
template struct Precompiled<&te::Value::check_and_combine>;
template struct Precompiled<&te::Value::converted>;
template struct Precompiled<&te::Builder::extents>;
template struct Precompiled<&te::Builder::finish>;
template struct Precompiled<&ScheduleState::adopt_next>;
template struct Precompiled<apply_call>;
template struct Precompiled<precompute>;
template struct Precompiled<primitives::check_settings_again>;

}  // namespace weft::detail

#endif
