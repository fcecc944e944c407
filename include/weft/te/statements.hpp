// Gathers the statements of imperative code, and checks each as it comes.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/te/independence.hpp>
#include <weft/te/reduce.hpp>

namespace weft::detail {

class StatementList {
 public:
  /// Errors are reported in the name of `definition`.
  constexpr StatementList(Graph& graph, Definition& definition, const Vector<BufferId>& outputs)
      : graph_(graph), program_(graph.program), definition_(definition), writable_(outputs) {}

  /// What is in force where a block begins.
  struct Mark {
    int items;
    int vars;
    int buffers;
    std::int64_t copies;
    VarId vectorized;
  };

  struct OpenLoop {
    Mark outside;
    LoopKind kind;
    VarId var;
    ExprId extent;
    ExprId value;  ///< What the user's function gets
  };

  constexpr Mark mark() const {
    return {items_.size(), vars_.size(), writable_.size(), copies_, vectorized_};
  }

  /// All that has been added since `start`, as one statement.
  constexpr StmtId close(const Mark& start) {
    Vector<StmtId> rest;
    for (int i = items_.size() - 1; i >= start.items; --i) {
      const Item& item = items_[i];
      if (item.var != VarId::none) {
        rest = {program_.let(item.var, item.value, program_.block(rest))};
      } else if (item.buffer != BufferId::none) {
        rest = {program_.allocate({item.buffer}, program_.block(rest))};
      } else {
        rest.insert(0, item.statement);
      }
    }
    items_.truncate(start.items);
    vars_.truncate(start.vars);
    writable_.truncate(start.buffers);
    copies_ = start.copies;
    vectorized_ = start.vectorized;
    return program_.block(rest);
  }

  constexpr void store(ExprId target, ExprId value) {
    const ExprNode& element = program_[target];
    if (element.op != Op::load || !writable_.contains(element.buffer())) {
      definition_.fail({"it stores to ", describe(program_, target), "; store to an element of ",
                        "an output, or of a local buffer that is in scope"});
    } else if (check_uses(target) && check_uses(value)) {
      items_.push_back({.statement = program_.store(target, value)});
    }
  }

  constexpr void call(ExternalId function, const Vector<StmtId>& arguments) {
    if (vectorized_ != VarId::none) {
      definition_.fail({"it calls a function in the vectorized loop ", program_[vectorized_].name,
                        "; make that loop serial"});
    }
    for (const StmtId argument : arguments) {
      const StmtNode& node = program_[argument];
      check_uses(node.target == ExprId::none ? node.value() : node.target);
    }
    items_.push_back({.statement = program_.statement(StmtKind::call, ExprId::none, ExprId::none,
                                                      arguments, function)});
  }

  /// What `value` is now, whatever is stored later.
  constexpr ExprId snapshot(ExprId value) {
    if (!check_uses(value) || !program_[value].reads) {
      return value;
    }
    Var var{.name = {"value"}, .type = program_[value].type};
    if (var.type == Type::index) {
      if (const Interval limits = IntervalAnalysis(program_).interval(value);
          limits.min != ExprId::none && limits.max != ExprId::none) {
        var.min = limits.min;
        var.max = limits.max;
      }
    }
    vars_.push_back(program_.add_var(std::move(var)));
    items_.push_back({.var = vars_.back(), .value = value});
    return program_.use(vars_.back());
  }

  constexpr void branch(ExprId condition, StmtId body, StmtId otherwise) {
    if (check_uses(condition)) {
      items_.push_back({.statement = program_.branch(condition, body, otherwise)});
    }
  }

  constexpr OpenLoop open_loop(LoopKind kind, const Name& name, ExprId begin, ExprId end) {
    begin = snapshot(begin);
    const ExprId extent = sub(program_, snapshot(end), begin);
    const Mark outside = mark();
    vars_.push_back(add_counter(program_, {name.view()}, extent));
    check_kind(kind, name, extent);
    if (kind == LoopKind::vectorized) {
      vectorized_ = vars_.back();
    }
    return {outside, kind, vars_.back(), extent, add(program_, begin, program_.use(vars_.back()))};
  }

  constexpr void close_loop(const OpenLoop& loop) {
    const StmtId body = close(loop.outside);
    const bool reorders = loop.kind == LoopKind::parallel || loop.kind == LoopKind::vectorized;
    if (reorders && program_[loop.extent].range.max > 1 && !program_.failed()) {
      if (const BufferId shared = Independence(program_, loop.var, body).first_conflict();
          shared != BufferId::none) {
        definition_.fail({"iterations of the ", name_of(loop.kind), " loop ",
                          program_[loop.var].name, " may meet in ", program_[shared].name,
                          "; give each iteration elements ",
                          "of its own, or make the loop serial"});
      }
    }
    items_.push_back({.statement = program_.loop(loop.kind, loop.var, loop.extent, body)});
  }

  /// A buffer full of `initial`, until the end of the block.
  constexpr BufferId local(const Name& name, const Vector<ExprId>& shape, ExprId initial) {
    Buffer buffer{.name = {name.view()}, .type = program_[initial].type, .shape = shape};
    graph_.check_shape(buffer, definition_.operation().where);
    for (const ExprId extent : shape) {
      if (program_[extent].has_locals) {
        definition_.fail(
            {"the shape of ", name.view(), " varies with a loop; use integers and dims"});
      }
      buffer.extents.push_back(at_least_zero(program_, extent));
    }
    if (vectorized_ != VarId::none) {
      definition_.fail({"each lane of the vectorized loop ", program_[vectorized_].name,
                        " would need its own ", name.view(),
                        "; make it outside, one longer in rank"});
    }
    const BufferId id = program_.add_buffer(std::move(buffer));
    items_.push_back({.buffer = id});
    writable_.push_back(id);
    fill(id, snapshot(initial));
    return id;
  }

 private:
  /// A statement; or a variable or a buffer, for all that follows in its block.
  struct Item {
    StmtId statement = StmtId::none;
    VarId var = VarId::none;
    ExprId value = ExprId::none;
    BufferId buffer = BufferId::none;
  };

  constexpr void fill(BufferId buffer, ExprId value) {
    Vector<OpenLoop> loops;
    Vector<ExprId> indices;
    for (const ExprId extent : program_[buffer].shape) {
      loops.push_back(open_loop(LoopKind::serial, "i", program_.index(0), extent));
      indices.push_back(loops.back().value);
    }
    store(program_.load(buffer, indices), value);
    for (int i = loops.size() - 1; i >= 0; --i) {
      close_loop(loops[i]);
    }
  }

  constexpr void check_kind(LoopKind kind, const Name& name, ExprId extent) {
    if (vectorized_ != VarId::none &&
        (kind == LoopKind::vectorized || kind == LoopKind::parallel)) {
      definition_.fail({"the ", name_of(kind), " loop ", name.view(), " is inside the vectorized ",
                        "loop ", program_[vectorized_].name, "; vectorize only the inner one"});
    }
    if (kind == LoopKind::unrolled) {
      const ExprNode& count = program_[extent];
      const std::int64_t iterations =
          count.op == Op::constant ? greater(count.bits(), 1) : plus_infinity;
      copies_ = saturating_mul(copies_, iterations);
      if (copies_ > max_unrolled_copies) {
        definition_.fail({"the unrolled loop ", name.view(),
                          " needs a constant extent, and at most ", max_unrolled_copies,
                          " copies of its body; make it serial"});
      }
    }
  }

  /// Checks that all that `id` uses is in scope, and notes the tensors that it reads as inputs.
  constexpr bool check_uses(ExprId id) {
    FreeVariables used(graph_);
    used.visit(id);
    if (const VarId var = used.first_outside(vars_); var != VarId::none) {
      definition_.fail({"it uses ", program_[var].name, " outside the block that has it"});
    }
    LoadCollector collector(program_);
    collector.visit(id);
    if (collector.has_reduction()) {
      definition_.fail({"it has a reduction; write that as a loop, or as a compute of its own"});
    }
    for (const ExprId load : collector.loads()) {
      const BufferId buffer = program_[load].buffer();
      if (graph_.producer(buffer) != OperationId::none) {
        definition_.note_input(graph_.producer(buffer));
      } else if (!writable_.contains(buffer)) {
        definition_.fail({"it uses ", program_[buffer].name, " outside the block that has it"});
      }
    }
    return !program_.failed();
  }

  Graph& graph_;
  Program& program_;
  Definition& definition_;
  Vector<Item> items_;
  Vector<VarId> vars_;
  Vector<BufferId> writable_;
  std::int64_t copies_ = 1;
  VarId vectorized_ = VarId::none;  ///< The loop, if the statements are inside one
};

}  // namespace weft::detail
