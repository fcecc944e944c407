// Accumulates adjoints. The adjoint of a tensor is one stage, which adds up a contribution from
// each read of the tensor:
//
//   Y[i] = 2 * X[i],  Z[i] = X[i] + 1    →    dX[j] = dY[j] * 2 + dZ[j]
//
// Each contribution is a gather (invert.hpp), so the stage is an ordinary compute that needs no
// atomics and takes any schedule.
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

  /// Requires: all readers of the tensor have sent their contributions.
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

  /// Adds the contribution of one read. `vars` are the variables of the stage that reads, and
  /// `seed` is the read of `reader`'s adjoint that the gradient has come from.
  constexpr void send(const ReadAdjoint& read, const Vector<VarId>& vars, BufferId reader,
                      ExprId seed) {
    if (program_.failed()) {
      return;
    }
    Inversion inversion(graph_, vars);
    Contribution contribution{inversion.run(read.load, read.guard, read.value)};
    if (program_.failed()) {
      return;
    }
    Terms& terms = contribution.terms;
    put_contiguous_axis_last(terms.over, program_[inversion.restated(seed)]);
    const bool only_moves_elements = read.value == seed && terms.over.empty() && !has_ranges(terms);
    if (only_moves_elements && graph_[graph_.producer(reader)].prefers_inlining &&
        lists_.get(reader) > 0) {
      contribution.source = reader;
      contribution.indices = indices_of(program_[terms.value]);
    } else if (has_ranges(terms)) {
      if (!move_ranges_into_border(terms, inversion.restated(seed))) {
        guard_reads(terms);
      }
    } else if (program_[inversion.restated(seed)].depth > max_plain_read_depth) {
      guard_reads(terms);
    }
    const BufferId tensor = program_[read.load].buffer();
    if (lists_.get(tensor) == 0) {
      contributions_.push_back({});
      lists_.set(tensor, contributions_.size());
    }
    contributions_[lists_.get(tensor) - 1].push_back(contribution);
  }

 private:
  /// A deeper read has indices that the read check may fail to bound, so it gets a guard.
  static constexpr int max_plain_read_depth = 3;

  struct Contribution {
    Terms terms;
    // If the reader only moves elements, its own adjoint's formula is used in the place of a stage.
    BufferId source = BufferId::none;
    Vector<ExprId> indices{};
  };

  /// Makes the variable of the seed's last index the innermost reduction axis, so that the sum
  /// reads the adjoint with unit stride.
  constexpr void put_contiguous_axis_last(Vector<VarId>& over, const ExprNode& seed) const {
    if (seed.operands.count == 0) {
      return;
    }
    const ExprNode& last = program_[seed.index(seed.operands.count - 1)];
    if (last.op == Op::variable && over.contains(last.var())) {
      over.erase(over.find(last.var()));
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
      const BufferId adjoint = stages_.get(tensor);
      return adjoint == BufferId::none ? program_.constant(type, 0) : program_.load(adjoint, at);
    }
    const Vector<Contribution>& contributions = contributions_[lists_.get(tensor) - 1];
    ExprId sum = ExprId::none;
    for (const Contribution& contribution : contributions) {
      const bool is_inlined =
          contribution.source != BufferId::none && contributions.size() == 1 && depth < shallow;
      const ExprId value = is_inlined
                               ? element(contribution.source, contribution.indices, depth + 1)
                               : contribution.terms.value;
      const ExprId part = reduce_terms(graph_, contribution.terms, at,
                                       make_reducer(program_, Reduction::sum, type), {value})[0];
      sum = sum == ExprId::none ? part : add(program_, sum, part);
    }
    return sum;
  }

  /// Replaces the range conditions by zero padding of the adjoint, so that the sum is a plain
  /// contraction, which can be tiled. It applies only if they say no more than that `g` is read in
  /// range. Returns whether it did.
  ///
  ///   Σ r where 0 <= j - r < n: g[j - r] · w[r]  →  Σ r: padded(g)[j - r] · w[r]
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
  IdMap<BufferId, int> lists_;  ///< Positions in `contributions_`, counting from 1
  Vector<Vector<Contribution>> contributions_;
};

}  // namespace weft::detail::autodiff
