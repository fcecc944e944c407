// The context in which an expression template turns itself into IR.
#pragma once

#include <weft/support/name.hpp>
#include <weft/te/place_reductions.hpp>

namespace weft::detail {

class Reflection {
 public:
  /// `definition` receives the expressions of the tensor called `owner`.
  constexpr Reflection(Graph& graph, Definition& definition, Hash owner)
      : graph(graph), definition(definition), owner_(owner) {}

  Graph& graph;
  Definition& definition;

  constexpr ExprId axis(Hash owner, int position) {
    if (owner != owner_) {
      return fail({"it uses an axis of another tensor; pass that axis as an index instead"});
    }
    return definition.axis(position);
  }

  /// Gives a value to the reduce axis, or the operand of a reducer, that has this hash.
  constexpr void bind(Hash hash, ExprId value) {
    hashes_.insert(0, hash);
    values_.insert(0, value);
  }

  constexpr int bound_count() const { return hashes_.size(); }

  /// Keeps the oldest `count`.
  constexpr void unbind(int count) {
    while (hashes_.size() > count) {
      hashes_.erase(0);
      values_.erase(0);
    }
  }

  constexpr ExprId reduce_axis(const Name& name, Hash hash) {
    const int position = hashes_.find(hash);
    if (position < 0) {
      return fail({"it uses ", name.view(), " without reducing over it; name it in the reduction, ",
                   "as in sum(..., ", name.view(), ")"});
    }
    return values_[position];
  }

  constexpr ExprId merge_operand(Hash hash) {
    const int position = hashes_.find(hash);
    return position < 0 ? fail({"it uses an operand of a reducer outside that reducer's function"})
                        : values_[position];
  }

  /// The key for a reduction: one that is met twice under the same axes is made once.
  constexpr Hash in_present_scope(Hash hash) const {
    for (const ExprId value : values_) {
      hash = mix(hash, static_cast<Hash>(value));
    }
    return hash;
  }

  constexpr ExprId total(Hash key, int position) const {
    return totals_.get(mix(key, static_cast<Hash>(position)));
  }

  constexpr void keep_totals(Hash key, const Vector<ExprId>& totals) {
    for (int i = 0; i < totals.size(); ++i) {
      totals_.set(mix(key, static_cast<Hash>(i)), totals[i]);
    }
  }

  /// Returns a harmless expression to carry on with.
  constexpr ExprId fail(TextPieces cause) {
    definition.fail(cause);
    return graph.program.index(0);
  }

 private:
  Hash owner_;
  Vector<Hash> hashes_;  // These two hold what is bound, newest first.
  Vector<ExprId> values_;
  IdMap<Hash, ExprId> totals_;
};

/// An expression that has no axes, for the tensor or the call named `owner`.
template <class Node>
constexpr ExprId reflect_alone(Graph& graph, const Name& owner, const Node& node) {
  Definition no_axes(graph, owner, {});
  Reflection into(graph, no_axes, 0);
  return node.reflect(into);
}

}  // namespace weft::detail
