// What operations cost. The vectorizer, the auto-scheduler and the tuner all count with these.
//
// The unit is a *slot*: one simple instruction, of which a core starts two in a cycle. A vector
// instruction has the price of its scalar form. The figures were measured on Ice Lake.
#pragma once

#include <weft/ir/literal.hpp>
#include <weft/ir/program.hpp>

namespace weft::detail {
namespace prices {

inline constexpr int slots_in_cycle = 2;

inline constexpr int load = 1;
inline constexpr int store = 2;
inline constexpr int shuffle = 2;  ///< Only one port has them.
inline constexpr int division = 6;
inline constexpr int library_math = 40;

/// What a mask adds to a load or a store, where all of a stream has one. On Zen 5, a stencil over
/// rows of 12 floats takes 1.6 times as long with masks as with two narrower vectors.
inline constexpr int mask = 4;

/// What each piece adds to a masked access that has no instruction. If the length is not a
/// constant, each possible piece is tested for, and costs half as much whether or not it is there.
inline constexpr int piece = 3;

/// With an instruction and without. A loop that only gathers is better left scalar.
inline constexpr int gathered_lane = 5;
inline constexpr int inserted_lane = gathered_lane - load;

/// A vector that was written lane by lane cannot be read until all those stores have retired.
inline constexpr int stalled_load = 12;

/// The same holds for a masked or overlapping store. On Zen 5, a row of 9 floats that is stored and
/// summed takes 16 ns, and not 6.
inline constexpr int stalled_mask = 48;

/// The latency of a float addition, which the next term of the same sum waits for.
inline constexpr int float_latency = 4 * slots_in_cycle;

/// A choice between single floats becomes a branch, which is often guessed wrong if data decides
/// it.
inline constexpr int guessed_branch = 8;

/// Entering and leaving a loop, with its addresses.
inline constexpr int loop = 8;

/// Entering a parallel loop that turns out to have one iteration.
inline constexpr int parallel_loop = 100;

struct MathPrice {
  EnumSet<Math> functions;
  int slots;
};

/// About the instructions of each expansion in float32, without its rare paths.
inline constexpr MathPrice expanded_math[] = {
    {{Math::fabs, Math::copysign}, 2},
    {{Math::floor, Math::ceil, Math::trunc, Math::round, Math::rint, Math::fmin, Math::fmax}, 8},
    {{Math::rsqrt, Math::exp, Math::exp2, Math::expm1}, 18},
    {{Math::tanh, Math::atan}, 25},
    {{Math::log, Math::log2, Math::erf, Math::atan2, Math::hypot, Math::sin, Math::cos}, 35},
    {{Math::log1p, Math::erfc, Math::tan}, 50},
    {{Math::pow}, 90}};

}  // namespace prices

/// Whether a power with this exponent is at most two multiplications.
constexpr bool is_small_power(double exponent) {
  return exponent == 1 || exponent == 2 || exponent == 3 || exponent == 4;
}

/// Of the operation alone, without its operands.
constexpr int price_of(const Program& program, const ExprNode& node) {
  if (node.op != Op::math) {
    return is_division(node.op) ? prices::division : 1;
  }
  if (node.function() == Math::pow) {
    const ExprNode& exponent = program[program.without_broadcast(node.rhs())];
    const double power = exponent.op == Op::constant ? real_of(exponent.type, exponent.bits()) : 0;
    if (is_small_power(power)) {
      return 1;
    }
    if (power == 0.5 || power == -0.5 || power == -1 || power == -2) {
      return 2 * prices::division;
    }
  }
  if (node.function() == Math::sqrt) {
    return 2 * prices::division;
  }
  for (const prices::MathPrice& row : prices::expanded_math) {
    if (row.functions.contains(node.function())) {
      return row.slots;
    }
  }
  return prices::library_math;
}

}  // namespace weft::detail
