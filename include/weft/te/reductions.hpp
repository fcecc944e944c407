// The reductions of the untyped builder.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include <weft/support/list.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/te/reduce.hpp>
#include <weft/te/value.hpp>

namespace weft {
namespace detail {
class Clauses;
}  // namespace detail

namespace te {

/// An axis to reduce over. One axis can serve several reductions.
class ReduceAxis : public Value {
 public:
  constexpr ReduceAxis() = default;

  /// Lets a primitive take the axis for its loop.
  constexpr const Name& loop_name() const { return name_; }

 private:
  friend class Builder;
  friend class detail::Clauses;

  constexpr ReduceAxis(const Value& variable, const Name& name, const Value& begin,
                       const Value& end)
      : Value(variable), name_(name), begin_(begin), end_(end) {}

  Name name_;
  Value begin_;
  Value end_;
};

// With operands of one type, these are preferred to their namesakes in std.
constexpr Value min(const ReduceAxis& a, const ReduceAxis& b) { return min(Value(a), Value(b)); }
constexpr Value max(const ReduceAxis& a, const ReduceAxis& b) { return max(Value(a), Value(b)); }

struct Where {
  Value condition;
};

struct ScatterTo {
  Value axis;
  Value position;
};

/// Among the axes of a reduction, gives each term only to the element whose `axis` is `position`.
constexpr ScatterTo scatter_to(const Value& axis, const Value& position) {
  return {axis, position};
}

/// Among the axes of a reduction, leaves out the terms at which `condition` is false.
constexpr Where where(const Value& condition) { return {condition}; }

}  // namespace te

namespace detail {

/// An axis, a container of axes, a `where` or a `scatter_to`.
template <class T>
concept UntypedClause = std::same_as<T, te::ReduceAxis> || std::same_as<T, te::Where> ||
                        std::same_as<T, te::ScatterTo> || RangeOf<T, te::ReduceAxis>;

/// What follows the terms in a call of a reduction.
class Clauses {
 public:
  template <UntypedClause... Each>
  constexpr explicit Clauses(const Each&... each) {
    (add(each), ...);
  }

  constexpr te::Value reduce(Reduction kind, const te::Value& term) const {
    return reduce(NamedReduction{kind, term.type(), false}, term);
  }

  constexpr te::Value reduce(const NamedReduction& reduction, const te::Value& term) const {
    return precompiled<&Clauses::reduce_named>(*this, reduction, term);
  }

  /// A starting value that is a plain number takes the type of the term at its position.
  template <class Merge>
  constexpr List<te::Value> reduce(const Merge& merge, const List<te::Value>& starts,
                                   const List<te::Value>& values, bool is_ordered) const {
    Graph& graph = graph_of(values);
    Program& program = graph.program;
    Reducer reducer;
    reducer.is_ordered = is_ordered;
    Vector<ExprId> terms;
    List<te::Value> left;
    List<te::Value> right;
    for (const te::Value& value : values) {
      terms.push_back(convert(program, stored_type(value.type()), Untyped::expr(graph, value)));
      right.push_back(Untyped::value(graph, reducer.add_term(program, stored_type(value.type()))));
    }
    for (const te::Value& start : starts) {
      const bool has_term = left.size() < right.size();
      const Type type = stored_type(has_term ? right[left.size()].type() : start.type());
      const ExprId own = Untyped::expr(graph, start, type);
      left.push_back(Untyped::value(
          graph,
          reducer.add_accumulator(program, convert(program, stored_type(program[own].type), own))));
    }
    for (const te::Value& merged :
         List<te::Value>(merge(std::as_const(left), std::as_const(right)))) {
      const int position = reducer.merged.size();
      const Type type = position < left.size() ? left[position].type() : merged.type();
      reducer.merged.push_back(Untyped::expr(graph, merged, type));
    }
    return precompiled<&Clauses::finish>(*this, graph, std::move(reducer), terms, left);
  }

 private:
  constexpr te::Value reduce_named(const NamedReduction& reduction, const te::Value& term) const {
    check_data_type(reduction.type);
    Graph& graph = graph_of({term});
    Vector<ExprId> terms{Untyped::expr(graph, term)};
    const ReduceDomain domain = bind(graph, terms);
    const Text mistake = reduction.mistake(graph, domain, terms[0]);
    if (!mistake.empty()) {
      report(graph, {mistake});
      return term;
    }
    return Untyped::value(graph, reduction.over(graph, domain, terms[0]));
  }

  constexpr void add(const te::ReduceAxis& axis) { axes_.push_back(axis); }
  constexpr void add(const te::Where& clause) { conditions_.push_back(clause.condition); }
  constexpr void add(const te::ScatterTo& clause) { scatters_.push_back(clause); }

  constexpr void add(const List<te::ReduceAxis>& axes) {
    for (const te::ReduceAxis& axis : axes) {
      axes_.push_back(axis);
    }
  }

  constexpr Graph& graph_of(const List<te::Value>& terms) const {
    const te::Value axis = axes_.empty() ? te::Value() : te::Value(axes_[0]);
    const te::Value term = terms.empty() ? te::Value() : terms[0];
    return Untyped::graph_of({axis, term});
  }

  constexpr List<te::Value> finish(Graph& graph, Reducer reducer, Vector<ExprId>& terms,
                                   const List<te::Value>& stand_ins) const {
    const Text mistake = reducer_mistake(graph, reducer);
    if (!mistake.empty()) {
      report(graph, {mistake});
      return stand_ins;
    }
    const ReduceDomain domain = bind(graph, terms);
    return Untyped::values(graph, detail::reduce(graph, std::move(reducer), terms, domain));
  }

  /// Gives this reduction variables of its own, and restates `terms` in them.
  constexpr ReduceDomain bind(Graph& graph, Vector<ExprId>& terms) const {
    Program& program = graph.program;
    ReduceDomain domain;
    const auto renamed = [&](ExprId id) {
      Substitution substitute(program);
      for (int i = 0; i < domain.vars.size(); ++i) {
        substitute.bind(program[Untyped::expr(graph, axes_[i])].var(), program.use(domain.vars[i]));
      }
      return substitute(id);
    };
    for (const te::ReduceAxis& axis : axes_) {
      if (program[Untyped::expr(graph, axis)].op != Op::variable) {
        report(graph, {"it reduces over an axis that reduce_axis did not make"});
        return {};
      }
      const ExprId begin = renamed(integer(graph, axis.begin_));
      domain.add_axis(program, axis.name_, begin, renamed(integer(graph, axis.end_)));
    }
    for (const te::Value& condition : conditions_) {
      domain.require(
          program, renamed(Untyped::expr_as(graph, "what where takes", condition, Type::boolean)));
    }
    for (const te::ScatterTo& clause : scatters_) {
      const ExprId axis = renamed(Untyped::extent(graph, clause.axis));
      domain.scatter_to(program, axis, renamed(integer(graph, clause.position)));
    }
    for (ExprId& term : terms) {
      term = renamed(term);
    }
    return domain;
  }

  static constexpr ExprId integer(Graph& graph, const te::Value& value) {
    const ExprId id = Untyped::expr(graph, value, Type::index);
    if (!is_integer(graph.program[id].type)) {
      report(graph, {"a position has the type ", name_of(value.type()), "; convert it with cast"});
      return graph.program.index(0);
    }
    return id;
  }

  Vector<te::ReduceAxis> axes_;
  Vector<te::ScatterTo> scatters_;
  Vector<te::Value> conditions_;
};

/// Takes the list of accumulators and the list of terms, and returns the new accumulators.
template <class F>
concept UntypedMerge = requires(const F& merge, const List<te::Value>& list) {
  { merge(list, list) } -> std::convertible_to<List<te::Value>>;
};

}  // namespace detail

namespace te {

// Each takes its term, and then any number of axes, containers of axes and `where`s. With no axes,
// there is one term.
#define WEFT_REDUCTION(name, kind)                                            \
  template <detail::UntypedClause... Each>                                    \
  constexpr Value name(const Value& term, const Each&... clauses) {           \
    return detail::Clauses(clauses...).reduce(detail::Reduction::kind, term); \
  }                                                                           \
  constexpr Value name(const Value& term, const List<ReduceAxis>& axes) {     \
    return detail::Clauses(axes).reduce(detail::Reduction::kind, term);       \
  }

WEFT_REDUCTION(sum, sum)
WEFT_REDUCTION(prod, prod)
WEFT_REDUCTION(reduce_max, max)
WEFT_REDUCTION(reduce_min, min)
WEFT_REDUCTION(reduce_any, any)
WEFT_REDUCTION(reduce_all, all)
WEFT_REDUCTION(argmax, argmax)
WEFT_REDUCTION(argmin, argmin)

#undef WEFT_REDUCTION

template <detail::UntypedClause... Each>
constexpr Value sum(DataType accumulator, const Value& term, const Each&... clauses) {
  return detail::Clauses(clauses...).reduce({detail::Reduction::sum, accumulator, true}, term);
}

template <detail::UntypedClause... Each>
constexpr Value prod(DataType accumulator, const Value& term, const Each&... clauses) {
  return detail::Clauses(clauses...).reduce({detail::Reduction::prod, accumulator, true}, term);
}

/// The last term in the order of the axes, or `otherwise` if there is none.
template <detail::UntypedClause... Each>
constexpr Value reduce_last(const Value& term, const Value& otherwise, const Each&... clauses) {
  const auto take = [](const List<Value>& /*old*/, const List<Value>& next) { return next; };
  return detail::Clauses(clauses...).reduce(take, {otherwise}, {term}, true)[0];
}

/// A reduction of lists, called as `sum` is. `merge` must be commutative and associative.
template <detail::UntypedMerge Merge>
constexpr auto comm_reducer(const Merge& merge, const List<Value>& identity) {
  return [=]<detail::UntypedClause... Each>(const List<Value>& terms, const Each&... clauses) {
    return detail::Clauses(clauses...).reduce(merge, identity, terms, false);
  };
}

/// Starts from `initial`, and merges the terms into it in the order of the axes.
template <detail::UntypedMerge Merge, detail::UntypedClause... Each>
constexpr List<Value> fold(const Merge& merge, const List<Value>& initial, const List<Value>& terms,
                           const Each&... clauses) {
  return detail::Clauses(clauses...).reduce(merge, initial, terms, true);
}

}  // namespace te
}  // namespace weft
