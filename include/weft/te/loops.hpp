// The loop builder: imperative code, as users write it.
#pragma once

#include <concepts>

#include <weft/te/statements.hpp>
#include <weft/te/tensor.hpp>

namespace weft::detail {
class OpaqueDefinition;
class PackedCall;
}  // namespace weft::detail

namespace weft::te {

/// An output or a local buffer of imperative code. An element is a value, and a place to store.
class Buffer : public detail::Indexing<Buffer> {
 public:
  /// No buffer, until one is assigned.
  constexpr Buffer() = default;

  constexpr DataType type() const { return graph().program[id_].type; }
  constexpr List<Value> shape() const {
    return detail::Untyped::values(graph(), graph().program[id_].shape);
  }

  constexpr Value at(const List<Value>& indices) const {
    return detail::precompiled<&detail::Untyped::element>(graph(), id_, indices);
  }

 private:
  friend class Loops;
  friend class detail::PackedCall;

  constexpr Buffer(detail::Graph& graph, detail::BufferId id)
      : anchor_(detail::Untyped::value(graph, graph.program.index(0))), id_(id) {}

  constexpr detail::Graph& graph() const {
    if (id_ == detail::BufferId::none) {
      detail::throw_error({"a te::Buffer is empty; assign it an output or a local buffer"});
    }
    return detail::Untyped::graph_of({anchor_});
  }

  Value anchor_;  ///< Knows the plan.
  detail::BufferId id_ = detail::BufferId::none;
};

/// Each call adds a statement. The functions that it takes run once, at once, on symbolic values.
class Loops {
  using Untyped = detail::Untyped;

 public:
  // Each runs `body(i)` for `i` from 0 up to `extent`, or from `begin` up to `end`.
#define WEFT_LOOP(kind)                                                                           \
  template <std::invocable<const Value&> Body>                                                    \
  constexpr void kind(const Name& name, const Value& begin, const Value& end, const Body& body) { \
    const detail::StatementList::OpenLoop loop = open(detail::LoopKind::kind, name, begin, end);  \
    body(Untyped::value(graph_, loop.value));                                                     \
    list_.close_loop(loop);                                                                       \
  }                                                                                               \
  template <std::invocable<const Value&> Body>                                                    \
  constexpr void kind(const Name& name, const Value& extent, const Body& body) {                  \
    kind(name, 0, extent, body);                                                                  \
  }

  WEFT_LOOP(serial)
  WEFT_LOOP(parallel)
  WEFT_LOOP(vectorized)
  WEFT_LOOP(unrolled)

#undef WEFT_LOOP

  template <std::invocable Body, std::invocable Otherwise>
  constexpr void when(const Value& condition, const Body& body, const Otherwise& otherwise) {
    const detail::ExprId test =
        Untyped::expr_as(graph_, "what when takes", condition, DataType::boolean);
    const detail::StatementList::Mark start = list_.mark();
    body();
    const detail::StmtId taken = list_.close(start);
    otherwise();
    list_.branch(test, taken, list_.close(start));
  }

  template <std::invocable Body>
  constexpr void when(const Value& condition, const Body& body) {
    when(condition, body, [] {});
  }

  /// `element` is one of an output or of a local buffer.
  constexpr void store(const Value& element, const Value& value) {
    const detail::ExprId target = Untyped::expr(graph_, element);
    list_.store(target, Untyped::expr_as(graph_, "a stored value", value, element.type()));
  }

  /// A value reads memory where it is used. This reads it here.
  constexpr Value let(const Value& value) {
    return Untyped::value(graph_, list_.snapshot(Untyped::expr(graph_, value)));
  }

  /// A buffer full of `initial`, which lasts to the end of the block that it is made in.
  constexpr Buffer local(const Name& name, DataType type, const List<Value>& shape,
                         const Value& initial) {
    detail::check_element_type(graph_, name, type);
    const detail::ExprId start = Untyped::expr_as(graph_, "an initial value", initial, type);
    return {graph_, list_.local(name, Untyped::extents(graph_, shape), start)};
  }

  constexpr Buffer local(const Name& name, DataType type, const List<Value>& shape = {}) {
    return local(name, type, shape, type == DataType::boolean ? Value(false) : Value(0));
  }

  /// An integer constant must be exact.
  template <detail::Number N>
  constexpr Value constant(DataType type, N number) const {
    detail::check_data_type(type);
    return Untyped::value(graph_, Untyped::expr(graph_, number, type));
  }

 private:
  friend class detail::OpaqueDefinition;
  friend class detail::PackedCall;

  constexpr Loops(detail::Graph& graph, detail::StatementList& list) : graph_(graph), list_(list) {}
  constexpr Buffer buffer(detail::BufferId id) const { return {graph_, id}; }

  constexpr detail::StatementList::OpenLoop open(detail::LoopKind kind, const Name& name,
                                                 const Value& begin, const Value& end) {
    const detail::ExprId first = Untyped::extent(graph_, begin);
    return list_.open_loop(kind, name, first, Untyped::extent(graph_, end));
  }

  detail::Graph& graph_;
  detail::StatementList& list_;
};

}  // namespace weft::te
