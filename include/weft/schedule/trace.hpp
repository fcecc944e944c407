// A call of a schedule primitive as data. A schedule's trace is the list of its accepted calls.
#pragma once

#include <cstdint>

#include <weft/schedule/layout.hpp>
#include <weft/schedule/options.hpp>
#include <weft/schedule/primitive_table.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

enum class AxisId : std::int32_t { none };

constexpr bool prefetches(Primitive primitive) {
  return primitive == Primitive::prefetch || primitive == Primitive::prefetch_along;
}

/// Whether a trace can hold a term of this kind. It holds an index sum as additions and products.
constexpr bool is_trace_term(Op op) { return is_leaf(op) || op == Op::cast || is_operator(op); }

/// What a primitive made.
struct Outcome {
  AxisId loops[4]{};
  OperationId stage = OperationId::none;
};

struct Call {
  Primitive primitive = Primitive::split;
  Vector<AxisId> loops{};
  Vector<std::int64_t> factors{};
  Tail tail = Tail::guard;
  OperationId other = OperationId::none;  ///< A host, or the tensor to copy or to prefetch
  Vector<LayoutPart> layout{};
  Text text{};
  ExprId expression = ExprId::none;  ///< In parameters; a store predicate, in the axes too
  OperationId stage = OperationId::none;
  SourceLocation where{};
  Outcome made{};  ///< Once it is in the trace

  /// The stage that `loops` belong to.
  constexpr OperationId owner() const { return names_host(primitive) ? other : stage; }
};

}  // namespace weft::detail
