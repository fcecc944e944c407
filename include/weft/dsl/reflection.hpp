// The context in which an expression template turns itself into IR.
#pragma once

#include <string_view>
#include <version>
#ifdef __cpp_lib_source_location
#include <source_location>
#endif

#include <weft/support/name.hpp>
#include <weft/te/place_reductions.hpp>

namespace weft::detail {

/// The line and the function instantiation that made a reduce axis. It tells apart equal axes of
/// nested reductions: the outer one's type contains the inner one's, so a helper that makes both is
/// instantiated twice.
struct AxisOrigin {
  const char* function = "";
  unsigned line = 0;

#ifdef __cpp_lib_source_location
  static constexpr AxisOrigin here(std::source_location place = std::source_location::current()) {
    return {place.function_name(), place.line()};
  }
#else
  static constexpr AxisOrigin here(const char* function = __builtin_FUNCTION(),
                                   unsigned line = __builtin_LINE()) {
    return {function, line};
  }
#endif

  /// Clang names a lambda by its source location alone, so different instantiations that mention
  /// a lambda from one macro or template have the same name.
  constexpr bool may_be_shared() const {
    return std::string_view(function).find("(lambda at ") != std::string_view::npos;
  }

  constexpr bool operator==(const AxisOrigin& other) const {
    return line == other.line && __builtin_strcmp(function, other.function) == 0;
  }
};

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
  constexpr void bind(Hash hash, ExprId value, AxisOrigin origin = {}) {
    bound_.push_back({hash, value, origin});
  }

  constexpr void bind_axis(const Name& name, Hash hash, ExprId value, AxisOrigin origin) {
    if (const int outer = find(hash, origin);
        outer >= 0 && bound_[outer].origin == origin && origin.may_be_shared()) {
      fail({"it nests two reductions over ", name.view(), ", and with clang it cannot be told ",
            "whether that is one axis or two; give the inner one an axis of another name"});
    }
    bind(hash, value, origin);
  }

  constexpr int bound_count() const { return bound_.size(); }

  /// Leaves a scope: drops all but the oldest `count` bindings.
  constexpr void unbind(int count) { bound_.truncate(count); }

  constexpr ExprId reduce_axis(const Name& name, Hash hash, AxisOrigin origin) {
    const int position = find(hash, origin);
    if (position < 0) {
      return fail({"it uses ", name.view(), " without reducing over it; name it in the reduction, ",
                   "as in sum(..., ", name.view(), ")"});
    }
    uses_.push_back(position);
    return bound_[position].value;
  }

  constexpr ExprId merge_operand(Hash hash) {
    const int position = find(hash, {});
    return position < 0 ? fail({"it uses an operand of a reducer outside that reducer's function"})
                        : bound_[position].value;
  }

  constexpr int use_count() const { return uses_.size(); }

  /// The memo key of a reduction whose uses of reduce axes began at `first_use`. A reduction that
  /// occurs twice under the same bindings is built once.
  constexpr Hash in_present_scope(Hash hash, int first_use) const {
    for (const Binding& binding : bound_) {
      hash = mix(hash, static_cast<Hash>(binding.value));
    }
    for (int i = first_use; i < uses_.size(); ++i) {
      hash = mix(hash, static_cast<Hash>(uses_[i]));
    }
    return hash;
  }

  constexpr ExprId result(Hash key, int position) const {
    return reduced_.get(mix(key, static_cast<Hash>(position)));
  }

  constexpr void keep_results(Hash key, const Vector<ExprId>& results) {
    for (int i = 0; i < results.size(); ++i) {
      reduced_.set(mix(key, static_cast<Hash>(i)), results[i]);
    }
  }

  /// Returns a harmless expression to carry on with.
  constexpr ExprId fail(TextPieces cause) {
    definition.fail(cause);
    return graph.program.index(0);
  }

 private:
  struct Binding {
    Hash hash = 0;
    ExprId value = ExprId::none;
    AxisOrigin origin;
  };

  /// The innermost binding with this hash and origin, or else the innermost with this hash, or -1.
  constexpr int find(Hash hash, AxisOrigin origin) const {
    int found = -1;
    for (int i = bound_.size() - 1; i >= 0; --i) {
      if (bound_[i].hash != hash) {
        continue;
      }
      if (found < 0 || (bound_[found].origin != origin && bound_[i].origin == origin)) {
        found = i;
      }
    }
    return found;
  }

  Hash owner_;
  Vector<Binding> bound_;
  Vector<int> uses_;  ///< For each use of a reduce axis, its place in `bound_`
  IdMap<Hash, ExprId> reduced_;
};

/// An expression that has no axes, for the tensor or the call named `owner`.
template <class Node>
constexpr ExprId reflect_alone(Graph& graph, const Name& owner, const Node& node) {
  Definition no_axes(graph, owner, {});
  Reflection into(graph, no_axes, 0);
  return node.reflect(into);
}

}  // namespace weft::detail
