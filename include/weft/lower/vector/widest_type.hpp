// Finds the type that decides how many lanes a vectorized statement gets.
#pragma once

#include <cstdint>

#include <weft/ir/visit.hpp>
#include <weft/lower/vector/accesses/data_indices.hpp>

namespace weft::detail {

/// The widest of the stored types and of the values that vary by lane. An index counts only if
/// it comes from data.
class WidestType {
 public:
  constexpr WidestType(const Program& program, VarId lane)
      : program_(program), varying_{lane}, indices_(program, lane) {}

  constexpr Type of(StmtId body) {
    for_each_stmt(program_, body, [&](const StmtNode& node) {
      if (node.kind == StmtKind::store) {
        note(program_[node.target].type);
      }
    });
    if (program_has_wider()) {
      for_each_stmt(program_, body, [&](const StmtNode& node) { visit(node); });
    }
    return widest_;
  }

 private:
  enum class Answer : std::uint8_t { unknown, no, yes };

  constexpr bool program_has_wider() const {
    const int size = size_of(widest_);
    return size < 4 ||
           (size == 4 && (program_.has_type(Type::float64) || program_.has_type(Type::int64) ||
                          program_.has_type(Type::uint64)));
  }

  constexpr void note(Type type) { widest_ = size_of(type) > size_of(widest_) ? type : widest_; }

  constexpr void visit(const StmtNode& node) {
    if (node.kind == StmtKind::let && varies(node.value())) {
      varying_.push_back(node.var);
    }
    if (node.kind == StmtKind::let || node.kind == StmtKind::store) {
      visit(node.value());
    }
  }

  constexpr void visit(ExprId id, bool is_in_index = false) {
    const ExprNode& node = program_[id];
    if ((node.type == Type::index && !indices_.has_data(id)) || !varies(id)) {
      return;
    }
    if (node.type != Type::index) {
      note(node.type);
    } else if (!is_in_index) {
      note(integer_type(indices_.bytes_for_offset(id), false));
    }
    if (seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    for (const Operand& operand : node.operands) {
      visit(operand.expr, node.type == Type::index);
    }
  }

  constexpr bool varies(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var == VarId::none || varying_.contains(node.last_var)) {
      return node.last_var != VarId::none;
    }
    if (answers_.get(id) == Answer::unknown) {
      bool found = false;
      for (const Operand& operand : node.operands) {
        found = found || varies(operand.expr);
      }
      answers_.set(id, found ? Answer::yes : Answer::no);
    }
    return answers_.get(id) == Answer::yes;
  }

  const Program& program_;
  Vector<VarId> varying_;
  DataIndices indices_;
  Type widest_ = Type::uint8;
  IdMap<ExprId, bool> seen_;
  IdMap<ExprId, Answer> answers_;
};

}  // namespace weft::detail
