// What the parts of the vectorizer tell each other about a loop and about its vectors.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/program.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// What becomes of a vector that only some lanes take part in.
enum class Partial : std::uint8_t {
  by_lanes,
  masked,
  remainder,  ///< Masked, and the loop ends within it, so even an accumulator may end there.
};

/// Conditions on the parameters that a loop's vectors rely on. Other calls get another copy of it.
struct Assumptions {
  Vector<ExprId> facts;

  constexpr void add(const Program& program, ExprId fact) {
    if (!program.is_true(fact) && !facts.contains(fact)) {
      facts.push_back(fact);
    }
  }

  constexpr ExprId condition(Program& program) const {
    ExprId all = program.boolean(true);
    for (const ExprId fact : facts) {
      all = both(program, all, fact);
    }
    return all;
  }
};

/// What the vectorizer knows of one vectorized loop and its surroundings.
struct VectorContext {
  const Target& target;
  const Function& function;
  StmtId parallel_loop;  ///< The one around it, or none
  bool may_transpose;    ///< Whether an unrolled loop is directly around it
  /// The buffers of an `rfactor`'s partial results, if the loop runs over all of those.
  Vector<BufferId> partial_results{};
  Assumptions assumptions{};
  bool may_assume = true;
  bool may_have_phases = false;
  bool has_scalarized = false;  ///< Set by whatever may go lane by lane in a typical vector
};

/// What all vectors of one statement share.
struct VectorShape {
  VectorContext* context;
  Type widest;  ///< No element of a vector is wider.
  Partial partial = Partial::by_lanes;
  /// If not none, only this many lanes may touch memory. Requires: it is at least 1.
  ExprId active = ExprId::none;
  Type in_parts = widest;  ///< If this is wider, its values take several vectors each.

  constexpr bool is_masked() const { return active != ExprId::none; }
  constexpr int lanes_in_register() const { return context->target.vector_bytes / size_of(widest); }
};

}  // namespace weft::detail
