// The evaluator behind the tests. Its arithmetic is written apart from the library's.
#include "harness/machine.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>

#include <weft/ir/describe.hpp>

namespace harness {
namespace {

using ir::Op;
using ir::Type;
__extension__ using Wide = __int128;

double to_real(Type type, std::int64_t bits) {
  return type == Type::float32 ? std::bit_cast<float>(static_cast<std::int32_t>(bits))
                               : std::bit_cast<double>(bits);
}

std::int64_t from_real(Type type, double value) {
  return type == Type::float32 ? std::bit_cast<std::int32_t>(static_cast<float>(value))
                               : std::bit_cast<std::int64_t>(value);
}

std::int64_t from_integer(Type type, Wide value) {
  if (type == Type::index && value != static_cast<std::int64_t>(value)) {
    throw Fault("an index overflowed");
  }
  return type == Type::int32 ? static_cast<std::int32_t>(value) : static_cast<std::int64_t>(value);
}

template <class T>
T common_operation(Op op, T a, T b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    case Op::min:
      return std::min(a, b);
    case Op::max:
      return std::max(a, b);
    case Op::less:
      return a < b ? 1 : 0;
    case Op::less_equal:
      return a <= b ? 1 : 0;
    case Op::equal:
      return a == b ? 1 : 0;
    case Op::not_equal:
      return a != b ? 1 : 0;
    default:
      return a / b;
  }
}

Wide integer_operation(Op op, Wide a, Wide b) {
  if (op < Op::div || op > Op::floor_mod) {
    return common_operation(op, a, b);
  }
  if (b == 0) {
    return 0;
  }
  const bool rounds_down = op == Op::floor_div || op == Op::floor_mod;
  const Wide quotient = (a / b) - (rounds_down && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return op == Op::div || op == Op::floor_div ? quotient : a - (quotient * b);
}

std::int64_t binary(Op op, Type type, std::int64_t a, std::int64_t b) {
  if (!ir::is_float(type)) {
    return from_integer(type, integer_operation(op, a, b));
  }
  const double result = common_operation(op, to_real(type, a), to_real(type, b));
  return ir::is_comparison(op) ? static_cast<std::int64_t>(result) : from_real(type, result);
}

/// Requires: a float is within the range of `to`.
std::int64_t convert(Type to, Type from, std::int64_t bits) {
  if (to == Type::boolean) {
    const bool is_zero = ir::is_float(from) ? to_real(from, bits) == 0 : bits == 0;
    return is_zero ? 0 : 1;
  }
  if (ir::is_float(to)) {
    return from_real(to, ir::is_float(from) ? to_real(from, bits) : static_cast<double>(bits));
  }
  return from_integer(to, ir::is_float(from) ? static_cast<Wide>(to_real(from, bits)) : bits);
}

}  // namespace

std::optional<std::int64_t>& Machine::element(const ir::ExprNode& access, int lane) {
  const std::string name(program_[access.buffer()].name.view());
  const auto found = arrays_.find(access.buffer());
  if (found == arrays_.end()) {
    throw Fault(name + " is not allocated");
  }
  Array& array = found->second;
  // One index is an offset, whether or not the program has been flattened.
  const bool flat = access.operands.size() == 1;
  std::int64_t offset = 0;
  for (int i = 0; i < access.operands.size(); ++i) {
    const std::int64_t index = evaluate(access.index(i)) + (access.lanes > 1 ? lane : 0);
    const std::int64_t extent = flat ? std::ssize(array.elements) : array.extents.at(i);
    if (index < 0 || index >= extent) {
      throw Fault(name + " is accessed out of range");
    }
    offset = (offset * extent) + index;
  }
  return array.elements.at(offset);
}

std::vector<std::int64_t> Machine::all_lanes(ir::ExprId id) {
  std::vector<std::int64_t> values(program_[id].lanes);
  for (int lane = 0; lane < program_[id].lanes; ++lane) {
    values[lane] = evaluate(id, lane);
  }
  return values;
}

std::int64_t Machine::evaluate_lazy(const ir::ExprNode& node, int lane) {
  const bool condition = evaluate(node.condition(), lane) != 0;
  // What claims to guard nothing must be safe to evaluate in full, and a vector always is.
  const bool eager = !node.guards() || program_[node.condition()].lanes > 1;
  const int taken = (condition == (node.op != Op::logical_or)) ? 1 : 2;
  std::int64_t result = condition ? 1 : 0;
  for (int i = 1; i < node.operands.size(); ++i) {
    if (eager || i == taken) {
      const std::int64_t value = evaluate(node.operands[i].expr, lane);
      result = i == taken ? value : result;
    }
  }
  return result;
}

std::int64_t Machine::evaluate_binder(const ir::ExprNode& node, int lane) {
  const bool is_let = node.op == Op::let;
  vars_[node.var()] = is_let ? all_lanes(node.value()) : std::vector<std::int64_t>{lane};
  const std::int64_t result = is_let ? evaluate(node.body(), lane) : evaluate(node.value());
  vars_.erase(node.var());
  return result;
}

std::int64_t Machine::evaluate(ir::ExprId id, int lane) {
  const ir::ExprNode& node = program_[id];
  lane = node.lanes == 1 ? 0 : lane;
  switch (node.op) {
    case Op::constant:
      return node.bits();
    case Op::variable:
      if (!vars_.contains(node.var())) {
        throw Fault(std::string(program_[node.var()].name.view()) + " is not in scope");
      }
      return vars_[node.var()].at(lane);
    case Op::affine: {
      Wide sum = node.offset();
      for (const ir::Operand& term : node.operands) {
        sum += Wide{evaluate(term.expr)} * term.scale;
      }
      return from_integer(node.type, sum);
    }
    case Op::load: {
      const std::optional<std::int64_t> value = element(node, lane);
      if (!value) {
        throw Fault(std::string(ir::describe(program_, id).view()) + " has not been written");
      }
      return *value;
    }
    case Op::cast:
      return convert(node.type, program_[node.value()].type, evaluate(node.value(), lane));
    case Op::negate:
      return binary(Op::mul, node.type, evaluate(node.value(), lane),
                    convert(node.type, Type::int64, -1));
    case Op::logical_not:
      return 1 - evaluate(node.value(), lane);
    case Op::logical_and:
    case Op::logical_or:
    case Op::select:
      return evaluate_lazy(node, lane);
    case Op::fma:
      return binary(
          Op::add, node.type, evaluate(node.operands[2].expr, lane),
          binary(Op::mul, node.type, evaluate(node.lhs(), lane), evaluate(node.rhs(), lane)));
    case Op::let:
    case Op::per_lane:
      return evaluate_binder(node, lane);
    case Op::broadcast:
      return evaluate(node.value());
    case Op::lane:
      return all_lanes(node.lhs()).at(evaluate(node.rhs()));
    default:
      return binary(node.op, program_[node.lhs()].type, evaluate(node.lhs(), lane),
                    evaluate(node.rhs(), lane));
  }
}

void Machine::loop(const ir::StmtNode& node) {
  const std::int64_t extent = evaluate(node.extent());
  for (std::int64_t i = 0; i < extent; ++i) {
    // A parallel loop promises no order, so it gets the least likely one.
    set(node.var, node.loop_kind == ir::LoopKind::parallel ? extent - 1 - i : i);
    execute(node.body());
  }
  vars_.erase(node.var);
}

void Machine::execute(ir::StmtId id) {
  const ir::StmtNode& node = program_[id];
  switch (node.kind) {
    case ir::StmtKind::block:
      for (const ir::StmtId child : node.children) {
        execute(child);
      }
      break;
    case ir::StmtKind::loop:
      loop(node);
      break;
    case ir::StmtKind::branch:
      execute(evaluate(node.condition()) != 0 ? node.body() : node.otherwise());
      break;
    case ir::StmtKind::let:
      vars_[node.var] = all_lanes(node.value());
      execute(node.body());
      vars_.erase(node.var);
      break;
    case ir::StmtKind::allocate:
      for (const ir::BufferId buffer : node.buffers) {
        arrays_[buffer].elements.resize(evaluate(program_[buffer].size));
      }
      execute(node.body());
      for (const ir::BufferId buffer : node.buffers) {
        arrays_.erase(buffer);
      }
      break;
    case ir::StmtKind::store: {
      const std::vector<std::int64_t> values = all_lanes(node.value());
      for (int lane = 0; lane < program_[node.target].lanes; ++lane) {
        element(program_[node.target], lane) = values.at(lane);
      }
      break;
    }
  }
}

}  // namespace harness
