// The context in which an expression template turns itself into IR.
#pragma once

#include <weft/support/name.hpp>
#include <weft/te/definition.hpp>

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

  constexpr void bind_reduce_axis(const Name& name, Hash hash, ExprId begin, ExprId end) {
    hashes_.push_back(hash);
    values_.push_back(definition.reduce_axis(name, begin, end));
  }

  constexpr ExprId reduce_axis(const Name& name, Hash hash) {
    const int position = hashes_.find(hash);
    if (position < 0) {
      return fail({"it uses ", name.view(), " without reducing over it; name it in the reduction, ",
                   "as in sum(..., ", name.view(), ")"});
    }
    return values_[position];
  }

  /// Returns a harmless expression to carry on with.
  constexpr ExprId fail(TextPieces cause) {
    definition.fail(cause);
    return graph.program.index(0);
  }

 private:
  Hash owner_;
  Vector<Hash> hashes_;  // These two describe the reduce axes.
  Vector<ExprId> values_;
};

}  // namespace weft::detail
