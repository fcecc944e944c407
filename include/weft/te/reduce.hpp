// Reductions as expressions. They stay nodes until the tensor around them is defined.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/te/definition.hpp>

namespace weft::detail {

/// What a reduction runs over. A range may use the variables before it.
struct ReduceDomain {
  Vector<VarId> vars;   ///< Made for this reduction alone, with no ranges
  Vector<ExprId> ends;  ///< For each variable, where it begins and where it ends
  ExprId predicate = ExprId::none;
  bool scatters = false;

  constexpr ExprId add_axis(Program& program, const Name& name, ExprId begin, ExprId end) {
    vars.push_back(program.add_var({.name = {name.view()}}));
    ends.push_back(convert(program, Type::index, begin));
    ends.push_back(convert(program, Type::index, end));
    return program.use(vars.back());
  }

  constexpr void require(Program& program, ExprId condition) {
    predicate = predicate == ExprId::none ? condition : both(program, predicate, condition);
  }

  constexpr void scatter_to(Program& program, ExprId axis, ExprId position) {
    require(program, equal(program, axis, convert(program, Type::index, position)));
    scatters = true;
  }
};

inline constexpr int max_accumulators = 64;

/// Reads a node of the kind `Op::reduce`.
class ReduceView {
 public:
  constexpr ReduceView(const Graph& graph, ExprId id)
      : site(graph.reductions[static_cast<int>(graph.program[id].payload / max_accumulators)]),
        node_(graph.program[id]) {}

  const ReductionSite& site;

  /// Which of the reducer's accumulators the node stands for.
  constexpr int accumulator() const { return static_cast<int>(node_.payload % max_accumulators); }
  constexpr ExprId term(int position) const { return node_.operands[position].expr; }
  constexpr ExprId predicate() const { return term(site.reducer.right.size()); }
  constexpr ExprId begin(int axis) const { return term(site.reducer.right.size() + 1 + 2 * axis); }
  constexpr ExprId end(int axis) const { return term(site.reducer.right.size() + 2 + 2 * axis); }

  /// The node for another accumulator of the same reduction.
  constexpr ExprId sibling(Program& program, int position) const {
    return program.intern(Op::reduce, program[site.reducer.identity[position]].type, 1,
                          node_.payload - accumulator() + position, node_.operands.first,
                          node_.operands.count);
  }

 private:
  const ExprNode& node_;
};

/// The variables of some expressions that are neither parameters nor bound by reductions in them.
class FreeVariables {
 public:
  constexpr explicit FreeVariables(const Graph& graph) : graph_(graph) {}

  Vector<VarId> vars;

  constexpr void visit(ExprId id) {
    const ExprNode& node = graph_.program[id];
    if (!node.has_locals || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    if (node.op == Op::reduce) {
      bound_.append(ReduceView(graph_, id).site.vars);
    } else if (node.op == Op::variable && !bound_.contains(node.var())) {
      vars.push_back(node.var());
    }
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
  }

  /// The first that is not among `allowed`, or none.
  constexpr VarId first_outside(const Vector<VarId>& allowed) const {
    for (const VarId var : vars) {
      if (!allowed.contains(var)) {
        return var;
      }
    }
    return VarId::none;
  }

 private:
  const Graph& graph_;
  IdMap<ExprId, bool> seen_;
  Vector<VarId> bound_;
};

/// An expression for each accumulator. Requires: the terms have the reducer's types.
constexpr Vector<ExprId> reduce(Graph& graph, Reducer reducer, const Vector<ExprId>& terms,
                                const ReduceDomain& domain) {
  Program& program = graph.program;
  const ExprId predicate =
      domain.predicate == ExprId::none ? program.boolean(true) : domain.predicate;
  Vector<ExprId> accumulators;
  if (domain.vars.empty()) {
    accumulators = terms;
    if (reducer.is_ordered) {
      accumulators = reducer.merge(program, reducer.identity, terms);
    }
    for (int i = 0; i < accumulators.size(); ++i) {
      accumulators[i] = choose(program, predicate, accumulators[i], reducer.identity[i]);
    }
    return accumulators;
  }
  Vector<Operand> operands;
  for (const ExprId term : terms) {
    operands.push_back({term, 1});
  }
  operands.push_back({predicate, 1});
  for (const ExprId end : domain.ends) {
    operands.push_back({end, 1});
  }
  for (const ExprId identity : reducer.identity) {
    const std::int64_t payload =
        std::int64_t{graph.reductions.size()} * max_accumulators + accumulators.size();
    accumulators.push_back(program.intern(Op::reduce, program[identity].type, 1, payload,
                                          operands.begin(), operands.size()));
  }
  reducer.scatters = domain.scatters;
  graph.reductions.push_back({std::move(reducer), domain.vars});
  return accumulators;
}

/// Why a reducer that a user wrote cannot serve; empty if it can.
constexpr Text reducer_mistake(const Graph& graph, const Reducer& reducer) {
  const Program& program = graph.program;
  const char* name = reducer.is_ordered ? "fold" : "comm_reducer";
  bool has_matching_types = reducer.right.size() == reducer.left.size();
  for (int i = 0; has_matching_types && i < reducer.left.size(); ++i) {
    has_matching_types = program[reducer.left[i]].type == program[reducer.right[i]].type;
  }
  if (!reducer.is_ordered && !has_matching_types) {
    return {
        "the terms of a comm_reducer must match its identity in number and types; convert with "
        "cast"};
  }
  if (reducer.merged.size() != reducer.left.size() || reducer.left.empty() ||
      reducer.left.size() > max_accumulators) {
    return {name,
            " starts from ",
            reducer.left.size(),
            " values and its function returns ",
            reducer.merged.size(),
            "; give both the same number, from 1 to ",
            max_accumulators};
  }
  Vector<VarId> operands = reducer.left;
  operands.append(reducer.right);
  for (int i = 0; i < reducer.merged.size(); ++i) {
    const ExprNode& merged = program[reducer.merged[i]];
    const ExprNode& start = program[reducer.identity[i]];
    FreeVariables used(graph);
    used.visit(reducer.merged[i]);
    if (merged.type != start.type) {
      return {"the function of ",
              name,
              " returns ",
              name_of(merged.type),
              " for a total of type ",
              name_of(start.type),
              "; convert with cast"};
    }
    if (merged.reads || start.reads || start.has_locals ||
        used.first_outside(operands) != VarId::none) {
      return {"the function and the starting values of ", name, " can use only constants and ",
              "parameters; pass what else they need as one more term"};
    }
  }
  return {};
}

/// Whether `id` has a product that could wrap in its own type, before a wider accumulator gets it.
constexpr bool has_narrow_product(const Program& program, ExprId id, int level = 0) {
  const ExprNode& node = program[id];
  const auto is_small = [&](ExprId factor) {
    const ExprNode& part = program[factor];
    return part.op == Op::constant ||
           (part.op == Op::cast && size_of(program[part.value()].type) < size_of(node.type));
  };
  if (node.op == Op::mul && !(is_small(node.lhs()) && is_small(node.rhs()))) {
    return true;
  }
  const bool passes_on =
      node.op == Op::add || node.op == Op::sub || node.op == Op::negate || node.op == Op::select;
  if (!passes_on || level >= shallow) {
    return false;
  }
  const int first_value = node.op == Op::select ? 1 : 0;
  for (int i = first_value; i < node.operands.count; ++i) {
    if (has_narrow_product(program, node.operands[i].expr, level + 1)) {
      return true;
    }
  }
  return false;
}

/// A reduction that has a name, as a user asks for it.
struct NamedReduction {
  Reduction kind;
  Type type;  ///< Of the term, unless the user names an accumulator
  bool names_accumulator;

  constexpr Type result_type() const {
    return finds_position(kind) ? Type::int64 : stored_type(type);
  }

  /// Why it cannot reduce `term`; empty if it can.
  constexpr Text mistake(const Graph& graph, const ReduceDomain& domain, ExprId term) const {
    const Program& program = graph.program;
    if (finds_position(kind) && !is_box(graph, domain)) {
      return {"the ranges of ", name_of(kind),
              " depend on one another, so its terms have no row-major ",
              "positions; reduce over whole ranges, with a where"};
    }
    const Type own = program[term].type;
    if ((kind == Reduction::any || kind == Reduction::all) != (type == Type::boolean)) {
      if (type == Type::boolean) {
        return {"a condition is not a number; to count, reduce over a cast of it"};
      }
      return {name_of(kind), " takes conditions; compare the value, as in x != 0"};
    }
    if ((kind == Reduction::sum || kind == Reduction::prod) && is_integer(own) &&
        size_of(own) < 4) {
      if (!names_accumulator) {
        return {"a ",
                name_of(kind),
                " of ",
                name_of(own),
                " would soon wrap; name its ",
                "accumulator, as in ",
                name_of(kind),
                "<int32_t>(e, k)"};
      }
      if (size_of(type) > size_of(own) && has_narrow_product(program, term)) {
        return {"a product of ", name_of(own), " wraps before it reaches the accumulator; use ",
                "widening_mul, or cast its factors first"};
      }
    }
    return {};
  }

  constexpr ExprId over(Graph& graph, const ReduceDomain& domain, ExprId term) const {
    Program& program = graph.program;
    const Type held = is_half(type) ? Type::float32 : stored_type(type);
    Vector<ExprId> terms{convert(program, held, term)};
    if (finds_position(kind)) {
      terms.push_back(convert(program, Type::int64, position(program, domain)));
    }
    const ExprId result = reduce(graph, make_reducer(program, kind, held), terms, domain).back();
    if (!finds_position(kind)) {
      return convert(program, result_type(), result);
    }
    const ExprId found_none = equal(program, result, program.constant(Type::int64, INT64_MAX));
    return choose(program, found_none, program.constant(Type::int64, -1), result, Guarding::no);
  }

 private:
  static constexpr bool is_box(const Graph& graph, const ReduceDomain& domain) {
    FreeVariables used(graph);
    for (const ExprId end : domain.ends) {
      used.visit(end);
    }
    bool is_box = true;
    for (const VarId var : domain.vars) {
      is_box = is_box && !used.vars.contains(var);
    }
    return is_box;
  }

  /// With several axes, the row-major position among the terms.
  static constexpr ExprId position(Program& program, const ReduceDomain& domain) {
    if (domain.vars.size() == 1) {
      return program.use(domain.vars[0]);
    }
    ExprId flat = program.index(0);
    for (int i = 0; i < domain.vars.size(); ++i) {
      const ExprId begin = domain.ends[2 * i];
      const ExprId rows = mul(program, flat, sub(program, domain.ends[2 * i + 1], begin));
      flat = add(program, rows, sub(program, program.use(domain.vars[i]), begin));
    }
    return flat;
  }
};

}  // namespace weft::detail
