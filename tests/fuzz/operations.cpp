// The operators, the functions and the reductions of the untyped builder, chosen by value.
#include "fuzz/plan.hpp"

namespace fuzz {
namespace {

using namespace weft;
using Values = List<te::Value>;

Values merge_peaks(const Values& a, const Values& b) {
  return {max(a[0], b[0]), select(a[0] == b[0], a[1] + b[1], select(a[0] < b[0], b[1], a[1]))};
}

Values fold_step(const Values& total, const Values& term) { return {total[0] * 3 - term[0]}; }

}  // namespace

te::Value operate(Op op, const Values& all) {
  const te::Value& a = all[0];
  const te::Value& b = all.back();
  switch (op) {
    case Op::negate:
      return -a;
    case Op::logical_not:
      return !a;
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    case Op::div:
      return a / b;
    case Op::mod:
      return a % b;
    case Op::floor_div:
      return floordiv(a, b);
    case Op::floor_mod:
      return floormod(a, b);
    case Op::min:
      return min(a, b);
    case Op::max:
      return max(a, b);
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::shift_left:
      return a << b;
    case Op::shift_right:
      return a >> b;
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    case Op::equal:
      return a == b;
    case Op::not_equal:
      return a != b;
    case Op::logical_and:
      return a && b;
    case Op::logical_or:
      return a || b;
    default:
      return select(a, all[1], b);
  }
}

te::Value call_function(Builtin builtin, const Values& all) {
  using Function = te::Value (*)(const Values&);
#define FUZZ_UNARY(name) [](const Values& x) { return te::name(x[0]); },
#define FUZZ_BINARY(name) [](const Values& x) { return te::name(x[0], x[1]); },
#define FUZZ_TERNARY(name) [](const Values& x) { return te::name(x[0], x[1], x[2]); },
  static constexpr Function functions[] = {
      WEFT_UNARY_MATH(FUZZ_UNARY) WEFT_BINARY_MATH(FUZZ_BINARY) WEFT_UNARY_BUILTINS(FUZZ_UNARY)
          WEFT_BINARY_BUILTINS(FUZZ_BINARY) WEFT_TERNARY_BUILTINS(FUZZ_TERNARY)};
#undef FUZZ_UNARY
#undef FUZZ_BINARY
#undef FUZZ_TERNARY
  return functions[static_cast<int>(builtin)](all);
}

namespace {

template <weft::detail::UntypedClause Each>
Values reduce_with(const Node& node, const te::Value& term, const List<te::ReduceAxis>& over,
                   const Each& only) {
  switch (node.reducer) {
    case Reducer::sum:
      return {sum(term, over, only)};
    case Reducer::prod:
      return {prod(term, over, only)};
    case Reducer::max:
      return {reduce_max(term, over, only)};
    case Reducer::min:
      return {reduce_min(term, over, only)};
    case Reducer::any:
      return {reduce_any(term, over, only)};
    case Reducer::all:
      return {reduce_all(term, over, only)};
    case Reducer::argmax:
      return {argmax(term, over, only)};
    case Reducer::argmin:
      return {argmin(term, over, only)};
    case Reducer::named_sum:
      return {sum(node.type, term, over, only)};
    case Reducer::named_prod:
      return {prod(node.type, term, over, only)};
    case Reducer::peak:
      return te::comm_reducer(&merge_peaks, {INT32_MIN, 0})({term, 1}, over, only);
    default:
      return te::fold(&fold_step, {1}, {term}, over, only);
  }
}

}  // namespace

Values reduce(const Node& node, const te::Value& term, const List<te::ReduceAxis>& over,
              const Clause& only) {
  return std::visit([&](const auto& clause) { return reduce_with(node, term, over, clause); },
                    only);
}

}  // namespace fuzz
