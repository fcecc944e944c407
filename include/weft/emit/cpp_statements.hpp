// Emits the statements that C++ and CUDA write alike: serial and unrolled loops, branches and lets.
//
//   unrolled for i < 4: ...     →     #pragma GCC unroll 4
//                                     for (int64_t i = 0; i < 4; ++i) { ... }
//
// An extent that is not a constant or a variable is evaluated once, before its loop. Subclasses
// emit what differs between the two: parallel loops, allocations, stores and calls.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/emit/cpp_expressions.hpp>
#include <weft/ir/hints.hpp>
#include <weft/ir/strided_groups.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

/// The statements of one function.
class CppStatements {
 public:
  /// `unroll` is the pragma, less its count; or null for none.
  CppStatements(CppOperators& operators, const char* unroll)
      : program_(operators.program()),
        prelude_(operators.prelude()),
        names_(operators.names()),
        expression_(operators, lines),
        unroll_(unroll) {}
  CppStatements(const CppStatements&) = delete;
  CppStatements& operator=(const CppStatements&) = delete;
  virtual ~CppStatements() = default;

  Lines lines;

  void statement(StmtId id) {
    const StmtNode& node = program_[id];
    switch (node.kind) {
      case StmtKind::block:
        for (const StmtId child : node.children) {
          member(child);
        }
        break;
      case StmtKind::loop:
        if (node.loop_kind == LoopKind::parallel || is_bound(node.loop_kind)) {
          parallel_loop(id);
        } else {
          loop(node);
        }
        break;
      case StmtKind::branch:
        branch(node);
        break;
      case StmtKind::let:
        let(node);
        statement(node.body());
        break;
      case StmtKind::allocate:
        for (const BufferId buffer : node.buffers) {
          allocate(buffer);
        }
        statement(node.body());
        break;
      case StmtKind::annotation:
        statement(node.body());
        break;
      default:
        leaf_statement(node);
        break;
    }
  }

  void for_loop(const StmtNode& loop, const std::string& begin, const std::string& end) {
    const std::string var = names_.bind(loop.var);
    lines.open({"for (int64_t ", var, " = ", begin, "; ", var, " < ", end, "; ++", var, ")"});
    if (may_be_vectorized() && loads_strided_groups(program_, loop)) {
      lines.add({"WEFT_KEEP_SCALAR();"});
    }
    statement(loop.body());
    lines.close();
  }

  /// Emits, at this point, the offsets of the buffers in `root` that have this `storage`.
  void find_offsets(StmtId root, Storage storage) {
    std::vector<BufferId> buffers;
    for (const BufferId buffer : scratch_buffers(program_, root)) {
      if (program_[buffer].storage == storage) {
        buffers.push_back(buffer);
        expression_.count_uses(program_[buffer].offset);
      }
    }
    for (const BufferId buffer : buffers) {
      offsets_[buffer] = expression_(program_[buffer].offset);
    }
    expression_.clear_uses();
  }

 protected:
  /// A loop that is parallel, or is bound to a GPU's blocks or threads.
  virtual void parallel_loop(StmtId id) = 0;
  virtual void allocate(BufferId id) = 0;
  /// A statement that has no body.
  virtual void leaf_statement(const StmtNode& node) = 0;
  /// Whether the C++ compiler may vectorize these loops by itself.
  virtual bool may_be_vectorized() const { return false; }
  virtual bool stays_rolled(const StmtNode& /*loop*/) const { return false; }

  const Program& program() const { return program_; }
  Identifiers& names() { return names_; }
  CppExpressions& expressions() { return expression_; }
  std::string expression(ExprId id) { return expression_(id); }
  const std::string& offset_of(BufferId id) const { return offsets_.at(id); }

 private:
  /// Emits one statement of a block. An allocation gets braces, so that later ones can reuse its
  /// stack.
  void member(StmtId id) {
    StmtId inner = id;
    while (program_[inner].kind == StmtKind::let || program_[inner].kind == StmtKind::annotation) {
      inner = program_[inner].body();
    }
    const bool allocates = program_[inner].kind == StmtKind::allocate;
    if (allocates) {
      lines.open({});
    }
    statement(id);
    if (allocates) {
      lines.close();
    }
  }

  WEFT_NOINLINE void let(const StmtNode& node) { expression_.declare(node.var, node.value()); }

  void loop(const StmtNode& node) {
    std::string end = expression_(node.extent());
    if (program_[node.extent()].depth > 0 || program_[node.extent()].reads) {
      const std::string name = names_.fresh(names_.bind(node.var) + "_end");
      lines.add({"const int64_t ", name, " = ", end, ";"});
      end = name;
    }
    if (node.loop_kind == LoopKind::unrolled && unroll_ != nullptr) {
      lines.add({unroll_, " ", stays_rolled(node) ? "1" : end});
    } else if (may_be_vectorized() && is_better_rolled(program_, node, copies_)) {
      lines.add({unroll_, " 1"});
    }
    const std::int64_t outer = std::exchange(copies_, copies_inside(program_, node, copies_));
    for_loop(node, "0", end);
    copies_ = outer;
  }

  void branch(const StmtNode& node) {
    if (is_seldom_taken(program_, node)) {
      lines.open({"if (WEFT_SELDOM(", expression_(node.condition()), "))"});
    } else {
      lines.open({"if (", expression_(node.condition()), ")"});
    }
    statement(node.body());
    if (node.otherwise() != StmtId::none) {
      lines.otherwise();
      statement(node.otherwise());
    }
    lines.close();
  }

  const Program& program_;
  CppPrelude& prelude_;
  Identifiers& names_;
  CppExpressions expression_;
  const char* unroll_;
  std::int64_t copies_ = 1;  ///< Of the present statement, once its loops are unrolled
  std::map<BufferId, std::string> offsets_;
};

}  // namespace weft::detail
