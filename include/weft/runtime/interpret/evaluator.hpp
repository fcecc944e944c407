// Evaluates IR expressions one lane at a time, with a memo for shared nodes. Subclasses supply the
// memory that loads read.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <weft/abi/c_interface.hpp>
#include <weft/abi/check_arguments.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/isa/recipes.hpp>
#include <weft/runtime/arithmetic.hpp>

namespace weft::detail {

/// A table with an entry for each handle of one program.
template <Handle Id, class T>
class TableOf {
 public:
  explicit TableOf(const Program& program) : program_(program) {}

  /// A reference lasts until the program grows.
  T& operator[](Id id) {
    if (static_cast<std::size_t>(id) >= entries_.size()) {
      entries_.resize(static_cast<std::size_t>(program_.count<Id>()));
    }
    return entries_[static_cast<std::size_t>(id)];
  }

 private:
  const Program& program_;
  std::vector<T> entries_;
};

class Evaluator {
 public:
  explicit Evaluator(const Program& program) : program_(program) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  void set(VarId var, std::int64_t bits) {
    vars_[var].assign(1, {bits});
    invalidate_memo();
  }

  /// The bits of one lane. A node is worked out once, until a variable or memory changes.
  std::int64_t evaluate(ExprId id, int lane = 0) {
    const ExprNode& node = program_[id];
    lane = node.lanes == 1 ? 0 : lane;
    if (node.op == Op::constant || node.op == Op::variable) {
      return node.op == Op::constant ? node.bits() : variable(node.var(), lane);
    }
    if (const Memo& memo = memo_[id]; memo.time == time_ && memo.lane == lane) {
      return use(memo.value, id, lane);
    }
    const std::int64_t bits = compute(id, node, lane);
    memo_[id] = {time_, lane, {bits}};
    return bits;
  }

  /// Gives the parameters and dims their values, and throws `Error` unless the requirements hold.
  void begin_call(const Function& function, const c::Tensor* arguments) {
    for (const Parameter& parameter : function.parameters) {
      const c::Tensor& argument = *arguments++;
      if (!is_tensor(parameter.kind)) {
        set(parameter.var, load_bits(parameter.type, argument.data));
      }
      set_all(parameter.extents, argument.extents);
      set_all(parameter.strides, argument.strides);
    }
    for (const Binding& binding : function.bindings) {
      const std::int64_t value = evaluate(binding.value);
      if (!binding.message.empty() && (value < 0 || value > max_extent)) {
        throw_error({binding.message, " at ", value});
      }
      set(binding.var, value);
    }
    for (const Requirement& requirement : function.requirements) {
      verify(requirement);
    }
  }

 protected:
  const Program& program() const { return program_; }

  /// One lane of the load `id`.
  virtual std::int64_t read(ExprId id, int /*lane*/) {
    fault({describe(program_, id), " is read where there is no memory"});
  }

  /// Whether the element that `read` would give has been written.
  virtual bool was_written(ExprId /*id*/, int /*lane*/) { return true; }

  std::int64_t value_of(VarId var) { return variable(var, 0); }

  /// Must be called when memory changes.
  void invalidate_memo() { ++time_; }

  void set_all(const Vector<VarId>& vars, const std::int64_t* values) {
    for (const VarId var : vars) {
      set(var, *values++);
    }
  }

  WEFT_NOINLINE void bind(VarId var, ExprId value) {
    std::vector<Lane> lanes = sweep(value, &Evaluator::move);
    vars_[var] = std::move(lanes);
    invalidate_memo();
  }

  std::vector<std::int64_t> all_lanes(ExprId id) { return sweep(id, &Evaluator::evaluate); }

 private:
  /// A load may take in elements that were never written, between those that are wanted. Lets,
  /// shuffles and reinterpretations may move their bytes about, but nothing else may use them.
  struct Lane {
    std::int64_t bits = 0;
    unsigned unset = 0;  ///< A bit for each such byte
  };

  struct Memo {
    std::int64_t time = 0;
    int lane = 0;
    Lane value;
  };

  /// The recipes of the machine operations that have run, in a program of their own.
  struct Recipes {
    Program program;
    std::map<std::pair<LabelId, int>, RecipeInstance> instances;  ///< By name and lanes
    std::unique_ptr<Evaluator> evaluator;
  };

  struct LanesMemo {
    std::int64_t sweep = 0;
    std::vector<std::int64_t> lanes;
  };

  void verify(const Requirement& requirement) {
    if (evaluate(requirement.condition) != 0) {
      return;
    }
    if (requirement.got == ExprId::none) {
      throw_error({requirement.message});
    }
    reject(requirement.message.view(), evaluate(requirement.got), evaluate(requirement.need));
  }

  /// Binds the lets that `id` starts with, and returns their body.
  ExprId inside_lets(ExprId id) {
    for (; program_[id].op == Op::let; id = program_[id].body()) {
      bind(program_[id].var(), program_[id].value());
    }
    return id;
  }

  template <class T>
  std::vector<T> sweep(ExprId id, T (Evaluator::*lane_of)(ExprId, int)) {
    id = inside_lets(id);
    const std::int64_t outer = std::exchange(sweep_, ++sweeps_);
    std::vector<T> lanes(static_cast<std::size_t>(program_[id].lanes));
    for (int lane = 0; T & each : lanes) {
      each = (this->*lane_of)(id, lane++);
    }
    sweep_ = outer;
    return lanes;
  }

  Lane held_by(VarId var, int lane) {
    const std::vector<Lane>& lanes = vars_[var];
    if (lanes.empty()) {
      fault({program_[var].name, " has no value"});
    }
    return lanes[static_cast<std::size_t>(lane)];
  }

  std::int64_t variable(VarId var, int lane) {
    return use(held_by(var, lane), program_[var].use, lane);
  }

  std::int64_t use(const Lane& value, ExprId id, int lane) const {
    if (value.unset != 0) {
      fault({"lane ", lane, " of ", describe(program_, id), " is read before it is written"});
    }
    return value.bits;
  }

  std::int64_t compute(ExprId id, const ExprNode& node, int lane) {
    switch (node.op) {
      case Op::affine:
        return sum(node);
      case Op::load:
        return is_masked_off(node, lane) ? 0 : read(id, lane);
      case Op::cast:
        return exact::convert(node.type, program_[node.value()].type, evaluate(node.value(), lane));
      case Op::negate:
        return exact::negate(node.type, evaluate(node.value(), lane));
      case Op::logical_not:
        return 1 - evaluate(node.value(), lane);
      case Op::logical_and:
      case Op::logical_or:
      case Op::select:
        return choice(node, lane);
      case Op::fma:
        return exact::fused(node.type, evaluate(node.lhs(), lane), evaluate(node.rhs(), lane),
                            evaluate(node.addend(), lane));
      case Op::dot_pairs:
      case Op::dot_quads:
        return exact::dot(node.op, evaluate(node.lhs(), lane), evaluate(node.rhs(), lane),
                          evaluate(node.addend(), lane));
      case Op::machine_op:
        return by_recipe(id, lane);
      case Op::let:
        if (node.lanes > 1) {
          return from_all_lanes(id, lane, [&] { return all_lanes(id); });
        }
        bind(node.var(), node.value());
        return evaluate(node.body());
      case Op::per_lane:
        set(node.var(), lane);
        return evaluate(node.value());
      case Op::broadcast:
        return evaluate(node.value());
      case Op::lane:
        return one_lane(node);
      case Op::merge_even:
      case Op::merge_odd:
      case Op::shuffle:
        return shuffled(id, lane);
      case Op::lane_constants:
        return listed(id, lane);
      case Op::reinterpret:
        return program_[node.value()].lanes == node.lanes
                   ? exact::reinterpret(node.type, evaluate(node.value(), lane))
                   : use(regrouped(node, lane), id, lane);
      case Op::math:
        return exact::math(node.function(), node.type, evaluate(node.lhs(), lane),
                           node.operands.count == 2 ? evaluate(node.rhs(), lane) : 0);
      case Op::checked:
        return checked_index(node);
      case Op::reduce:
        unfinished();
      default:
        return exact::binary(node.op, program_[node.lhs()].type, evaluate(node.lhs(), lane),
                             evaluate(node.rhs(), lane));
    }
  }

  bool is_masked_off(const ExprNode& load, int lane) {
    const int run = load.is_gather() ? load.lanes / program_[load.index(2)].lanes : 1;
    return load.is_masked() && lane / run >= evaluate(load.index(1));
  }

  /// Has `compute` evaluate all lanes of `id` at once, and caches them. To do that again for each
  /// lane would take time exponential in the nesting of such nodes.
  template <std::invocable Compute>
  WEFT_NOINLINE std::int64_t from_all_lanes(ExprId id, int lane, const Compute& compute) {
    if (sweep_ == 0 || vectors_[id].sweep != sweep_) {
      std::vector<std::int64_t> lanes = compute();
      vectors_[id] = {sweep_, std::move(lanes)};
    }
    return vectors_[id].lanes[static_cast<std::size_t>(lane)];
  }

  WEFT_NOINLINE std::int64_t one_lane(const ExprNode& node) {
    const std::int64_t position = evaluate(node.rhs());
    if (position < 0 || position >= program_[node.lhs()].lanes) {
      fault({"a vector has no lane ", position});
    }
    if (program_[node.lhs()].op == Op::variable) {
      return evaluate(node.lhs(), static_cast<int>(position));
    }
    return all_lanes(node.lhs())[static_cast<std::size_t>(position)];
  }

  /// One lane of a vector whose bytes were lanes of another size, the least significant first.
  WEFT_NOINLINE Lane regrouped(const ExprNode& node, int lane) {
    const int size = size_of(node.type);
    const int old_size = size_of(program_[node.value()].type);
    std::uint64_t bits = 0;
    unsigned unset = 0;
    for (int byte = (lane + 1) * size - 1; byte >= lane * size; --byte) {
      const Lane old = move(node.value(), byte / old_size);
      bits = bits << 8U | (static_cast<std::uint64_t>(old.bits) >> (8 * (byte % old_size)) & 255U);
      unset = unset << 1U | (old.unset >> (byte % old_size) & 1U);
    }
    return {exact::reinterpret(node.type, static_cast<std::int64_t>(bits)), unset};
  }

  WEFT_NOINLINE std::int64_t by_recipe(ExprId id, int lane) {
    const ExprNode& node = program_[id];
    if (!description_of(machine_op_of(program_, node)).crosses_lanes()) {
      return run_recipe(node, 1, [&](ExprId operand) {
        return std::vector<std::int64_t>{evaluate(operand, lane)};
      })[0];
    }
    return from_all_lanes(id, lane, [&] {
      return run_recipe(node, node.lanes, [&](ExprId operand) { return all_lanes(operand); });
    });
  }

  /// The recipe of `node` on so many lanes, which `lanes_of` gives for each operand.
  template <std::invocable<ExprId> LanesOf>
  std::vector<std::int64_t> run_recipe(const ExprNode& node, int lanes, const LanesOf& lanes_of) {
    if (recipes_ == nullptr) {
      recipes_ = std::make_unique<Recipes>();
      recipes_->evaluator = std::make_unique<Evaluator>(recipes_->program);
    }
    RecipeInstance& recipe = recipes_->instances[{node.label(), lanes}];
    if (recipe.value == ExprId::none) {
      recipe = RecipeInstance(recipes_->program, machine_op_of(program_, node), lanes);
    }
    std::vector<std::vector<std::int64_t>> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back(lanes_of(operand.expr));
    }
    Evaluator& cook = *recipes_->evaluator;
    for (int i = 0; const std::vector<std::int64_t>& operand : operands) {
      std::vector<Lane>& held = cook.vars_[recipes_->program[recipe.operands[i++]].var()];
      held.clear();
      for (const std::int64_t bits : operand) {
        held.push_back({bits});
      }
    }
    cook.invalidate_memo();
    return cook.all_lanes(recipe.value);
  }

  std::int64_t listed(ExprId id, int lane) {
    LaneList& list = lists_[id];
    if (list.empty()) {
      list = lane_list_of(program_, program_[id]);
    }
    return list[lane];
  }

  /// The operand of the shuffle `id`, and the lane of that, which `lane` comes from.
  std::pair<ExprId, int> source_of(ExprId id, int lane) {
    const ExprNode& node = program_[id];
    const int width = program_[node.lhs()].lanes;
    const auto source = static_cast<int>(listed(id, lane));
    return {source < width ? node.lhs() : node.rhs(), source % width};
  }

  /// The processor loads the lanes that a shuffle does not take, too, so they must be in range.
  void check_loads_of(ExprId id, int lane) {
    const ExprNode& node = program_[id];
    if (is_shuffle(node.op)) {
      const auto [operand, position] = source_of(id, lane);
      check_loads_of(operand, position);
    } else if (is_window(node)) {
      was_written(id, lane);
    }
  }

  static bool is_window(const ExprNode& node) {
    return node.op == Op::load && node.lanes > 1 && !node.is_masked();
  }

  /// As `source_of`. The first lane also checks the loads.
  WEFT_NOINLINE std::pair<ExprId, int> take(ExprId shuffle, int lane) {
    for (const ExprId operand : {program_[shuffle].lhs(), program_[shuffle].rhs()}) {
      for (int i = 0; lane == 0 && i < program_[operand].lanes; ++i) {
        check_loads_of(operand, i);
      }
    }
    return source_of(shuffle, lane);
  }

  WEFT_NOINLINE std::int64_t shuffled(ExprId id, int lane) {
    const auto [operand, position] = take(id, lane);
    return evaluate(operand, position);
  }

  /// One lane, for a user that only moves it.
  Lane move(ExprId id, int lane) {
    const ExprNode& node = program_[id];
    if (node.op == Op::variable) {
      return held_by(node.var(), node.lanes == 1 ? 0 : lane);
    }
    if (is_shuffle(node.op)) {
      const auto [operand, position] = take(id, lane);
      return move(operand, position);
    }
    if (node.op == Op::reinterpret && program_[node.value()].lanes != node.lanes) {
      if (memo_[id].time != time_ || memo_[id].lane != lane) {
        const Lane value = regrouped(node, lane);
        memo_[id] = {time_, lane, value};
      }
      return memo_[id].value;
    }
    if (is_window(node) && !was_written(id, lane)) {
      return {0, ~0U};
    }
    return {evaluate(id, lane)};
  }

  WEFT_NOINLINE std::int64_t checked_index(const ExprNode& node) {
    const std::int64_t index = evaluate(node.lhs());
    const std::int64_t extent = evaluate(node.rhs());
    if (index < 0 || index >= extent) {
      fault({program_[node.label()], ": index ", index, " is outside [0, ", extent, ")"});
    }
    return index;
  }

  [[noreturn]] WEFT_NOINLINE static void unfinished() {
    fault({"a reduction is evaluated before it has a tensor of its own"});
  }

  /// Back ends add from the left, so each partial sum must fit.
  std::int64_t sum(const ExprNode& node) {
    exact::Wide total = 0;
    for (const Operand& term : node.operands) {
      total += exact::narrow(Type::index, exact::Wide{evaluate(term.expr)} * term.scale);
      exact::narrow(Type::index, total);
    }
    return exact::narrow(Type::index, total + node.offset());
  }

  std::int64_t choice(const ExprNode& node, int lane) {
    const bool condition = evaluate(node.condition(), lane) != 0;
    // A node that claims to guard nothing is evaluated in full, so that a false claim shows as a
    // fault. So is one with a vector condition, as the back ends do.
    const bool eager = !node.guards() || program_[node.condition()].lanes > 1;
    // `&&` and `||` have no operand 2, so taking it leaves the condition as the result.
    const bool takes_first = node.op == Op::logical_or ? !condition : condition;
    const int taken = takes_first ? 1 : 2;
    std::int64_t result = condition ? 1 : 0;
    for (int i = 1; i < node.operands.size(); ++i) {
      if (eager || i == taken) {
        const std::int64_t value = evaluate(node.operands[i].expr, lane);
        if (i == taken) {
          result = value;
        }
      }
    }
    return result;
  }

  const Program& program_;
  TableOf<VarId, std::vector<Lane>> vars_{program_};
  TableOf<ExprId, LaneList> lists_{program_};
  TableOf<ExprId, Memo> memo_{program_};
  TableOf<ExprId, LanesMemo> vectors_{program_};
  std::unique_ptr<Recipes> recipes_;
  std::int64_t time_ = 1;
  std::int64_t sweep_ = 0;  ///< Names the innermost running `sweep`.
  std::int64_t sweeps_ = 0;
};

}  // namespace weft::detail
