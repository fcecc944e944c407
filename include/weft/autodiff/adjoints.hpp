// Gathers what the readers of each tensor send back to it, into a stage.
#pragma once

#include <weft/autodiff/invert.hpp>
#include <weft/autodiff/stages.hpp>
#include <weft/autodiff/sweep.hpp>
#include <weft/te/border.hpp>

namespace weft::detail::autodiff {

/// An adjoint has the `adjoint_type` of its tensor.
class Adjoints {
 public:
  /// The names of its stages begin with `prefix`. One that is there already is used again.
  constexpr Adjoints(Graph& graph, const Name& prefix)
      : graph_(graph), program_(graph.program), prefix_(prefix) {}

  constexpr const Name& prefix() const { return prefix_; }

  constexpr void set(BufferId tensor, BufferId adjoint) { stages_.set(tensor, adjoint); }

  /// Whether anything has been sent to the tensor.
  constexpr bool has(BufferId tensor) const {
    return stages_.get(tensor) != BufferId::none || lists_.get(tensor) > 0;
  }

  /// Requires: all readers of the tensor have sent their shares.
  constexpr BufferId of(BufferId tensor) {
    if (stages_.get(tensor) == BufferId::none) {
      // The brackets keep the adjoint of `t.sum` apart from a sum inside that of `t`.
      const Name name = prefix_ + "/d(" + program_[tensor].name.view() + ")";
      const Type type = adjoint_type(program_[tensor].type);
      const OperationId id = graph_.has(name) ? graph_.named(name) : define(name, tensor, type);
      stages_.set(tensor, graph_.output(id, 0));
    }
    return stages_.get(tensor);
  }

  constexpr OperationId define(const Name& name, BufferId tensor, Type type) {
    return define_stage(graph_, name, program_[tensor].shape, [&](const Vector<ExprId>& at) {
      return Vector<ExprId>{convert(program_, type, element(tensor, at))};
    });
  }

  /// `seed` is the read of `reader`'s adjoint that the arrival has come from.
  constexpr void send(const Arrival& arrival, const Vector<VarId>& vars, BufferId reader,
                      ExprId seed) {
    if (program_.failed()) {
      return;
    }
    Inversion inversion(graph_, vars);
    Share share{inversion.run(arrival.load, arrival.guard, arrival.value)};
    if (program_.failed()) {
      return;
    }
    Terms& terms = share.terms;
    put_neighbours_last(terms.over, program_[inversion.restated(seed)]);
    if (arrival.value == seed && terms.over.empty() &&
        graph_[graph_.producer(reader)].prefers_inlining && lists_.get(reader) > 0 &&
        !has_ranges(terms)) {
      share.source = reader;
      share.indices = indices_of(program_[terms.value]);
    } else if (has_ranges(terms)) {
      if (!move_ranges_into_border(terms, inversion.restated(seed))) {
        guard_reads(terms);
      }
    } else if (program_[inversion.restated(seed)].depth > 3) {
      guard_reads(terms);
    }
    const BufferId tensor = program_[arrival.load].buffer();
    if (lists_.get(tensor) == 0) {
      shares_.push_back({});
      lists_.set(tensor, shares_.size());
    }
    shares_[lists_.get(tensor) - 1].push_back(share);
  }

 private:
  struct Share {
    Terms terms;
    // If the reader only moves elements, its own adjoint's formula is used in the place of a stage.
    BufferId source = BufferId::none;
    Vector<ExprId> indices{};
  };

  /// The innermost loop of the sum then reads the adjoint in its order in memory.
  constexpr void put_neighbours_last(Vector<VarId>& over, const ExprNode& seed) const {
    const ExprNode& last =
        program_[seed.operands.count == 0 ? ExprId::none : seed.index(seed.operands.count - 1)];
    if (const int position = last.op == Op::variable ? over.find(last.var()) : -1; position >= 0) {
      over.erase(position);
      over.push_back(last.var());
    }
  }

  constexpr bool has_ranges(const Terms& terms) const {
    for (const ExprId condition : terms.ranges) {
      if (!program_.is_true(condition)) {
        return true;
      }
    }
    return false;
  }

  /// The ranges keep each read inside its tensor, but in a way that the check on reads may not see.
  constexpr void guard_reads(Terms& terms) const {
    LoadRewriter guarded(program_, [&](ExprId load) {
      return with_border(program_, load, Border::constant,
                         program_.constant(program_[load].type, 0));
    });
    terms.guard = guarded(terms.guard);
    terms.value = guarded(terms.value);
  }

  constexpr ExprId element(BufferId tensor, const Vector<ExprId>& at, int depth = 0) {
    const Type type = adjoint_type(program_[tensor].type);
    if (lists_.get(tensor) == 0 || program_.failed()) {
      return stages_.get(tensor) == BufferId::none ? program_.constant(type, 0)
                                                   : program_.load(stages_.get(tensor), at);
    }
    const Vector<Share>& shares = shares_[lists_.get(tensor) - 1];
    ExprId total = ExprId::none;
    for (const Share& share : shares) {
      const bool sees_through =
          share.source != BufferId::none && shares.size() == 1 && depth < shallow;
      const ExprId value =
          sees_through ? element(share.source, share.indices, depth + 1) : share.terms.value;
      const ExprId part = reduce_terms(graph_, share.terms, at,
                                       make_reducer(program_, Reduction::sum, type), {value})[0];
      total = total == ExprId::none ? part : add(program_, total, part);
    }
    return total;
  }

  /// Σ where in range: g[e] · w  →  Σ padded g[e] · w, which is a contraction again.
  constexpr bool move_ranges_into_border(Terms& terms, ExprId seed) {
    const ExprNode& product = program_[terms.value];
    const bool is_factor =
        product.op == Op::mul && (product.lhs() == seed || product.rhs() == seed);
    if (!is_factor || terms.over.empty() || !program_.is_true(terms.guard)) {
      return false;
    }
    const ExprId other = product.lhs() == seed ? product.rhs() : product.lhs();
    const Buffer& adjoint = program_[program_[seed].buffer()];
    IntervalAnalysis all(program_);
    all.relax_all();
    Vector<ExprId> own;
    Vector<ExprId> firsts;
    Vector<ExprId> shape;
    Vector<ExprId> indices;
    for (const ExprId extent : adjoint.shape) {
      const ExprId index = program_[seed].index(firsts.size());
      const ExprId first = all.bound(index, Side::lower);
      const ExprId last = all.bound(index, Side::upper);
      if (first == ExprId::none || last == ExprId::none) {
        return false;
      }
      own.append({at_most(program_, program_.index(0), index),
                  at_most(program_, index, plus(program_, extent, -1))});
      firsts.push_back(first);
      shape.push_back(at_least_zero(program_, extent_of(program_, {first, last})));
      indices.push_back(sub(program_, index, first));
    }
    bool are_own = is_always_in_range(other);
    for (const ExprId condition : terms.ranges) {
      are_own = are_own && (program_.is_true(condition) || own.contains(condition));
    }
    if (are_own) {
      terms.value = mul(
          program_, program_.load(padded(program_[seed].buffer(), firsts, shape), indices), other);
      terms.ranges = {};
    }
    return are_own;
  }

  /// Whether it is a read that needs no guard.
  constexpr bool is_always_in_range(ExprId id) const {
    const ExprNode& node = program_[id];
    bool is_inside = node.op == Op::load;
    for (int i = 0; is_inside && i < node.operands.count; ++i) {
      is_inside =
          program_.is_true(is_within(program_, node.index(i), program_[node.buffer()].shape[i]));
    }
    return is_inside;
  }

  constexpr BufferId padded(BufferId adjoint, const Vector<ExprId>& firsts,
                            const Vector<ExprId>& shape) const {
    const Name name = graph_.unused_name(Name(program_[adjoint].name.view()) + ".padded");
    const OperationId id = define_stage(graph_, name, shape, [&](Vector<ExprId> at) {
      for (int i = 0; i < at.size(); ++i) {
        at[i] = add(program_, at[i], firsts[i]);
      }
      return Vector<ExprId>{with_border(program_, program_.load(adjoint, at), Border::constant,
                                        program_.constant(program_[adjoint].type, 0))};
    });
    graph_[id].prefers_inlining = true;
    return graph_.output(id, 0);
  }

  Graph& graph_;
  Program& program_;
  Name prefix_;
  IdMap<BufferId, BufferId> stages_;
  IdMap<BufferId, int> lists_;  ///< Positions in `shares_`, counting from 1
  Vector<Vector<Share>> shares_;
};

}  // namespace weft::detail::autodiff
