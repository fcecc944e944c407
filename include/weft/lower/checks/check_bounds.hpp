// Adds a run-time bounds check to every index of every access:
//
//   A[i, j]  →  A[checked(i, extent0), checked(j, extent1)]
//
// Lowering has proved them all in range, so this finds only a wrong `unchecked` call, or a bug in
// Weft.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

class BoundsChecks {
 public:
  constexpr BoundsChecks(Program& program, const Function& function)
      : program_(program), function_(function) {}

  /// Prefetches and views are skipped: a prefetch may be out of range, and an empty view has no
  /// first element.
  constexpr StmtId visit(StmtId id) {
    StmtNode node = program_[id];
    const bool is_view = node.kind == StmtKind::argument && node.target != ExprId::none;
    if (id == StmtId::none || node.kind == StmtKind::prefetch || is_view) {
      return id;
    }
    node.operand = check_(node.operand);
    node.target = check_(node.target);
    Vector<StmtId> children;
    for (const StmtId child : node.children) {
      children.push_back(visit(child));
    }
    return remake(program_, node, children);
  }

 private:
  struct Check {
    BoundsChecks* checks;
    constexpr ExprId operator()(ExprId access) const { return checks->checked(access); }
  };

  constexpr ExprId checked(ExprId id) {
    const ExprNode& access = program_[id];
    const Buffer& buffer = program_[access.buffer()];
    if (labels_.get(access.buffer()) == LabelId::none) {
      labels_.set(access.buffer(), program_.add_label(buffer.name));
    }
    const auto label = static_cast<std::int64_t>(labels_.get(access.buffer()));
    Vector<ExprId> indices;
    for (int i = 0; i < access.operands.count; ++i) {
      const ExprId origin = buffer.origin.empty() ? program_.index(0) : buffer.origin[i];
      const ExprId index = sub(program_, access.index(i), origin);
      indices.push_back(add(
          program_, origin,
          program_.make(Op::checked, Type::index, 1, {index, extent(access.buffer(), i)}, label)));
    }
    return program_.load(access.buffer(), indices);
  }

  /// Of an argument, that of its view, unless the view is repeated along that dimension.
  constexpr ExprId extent(BufferId id, int dimension) {
    const Buffer& buffer = program_[id];
    for (const Parameter& parameter : function_.parameters) {
      if (parameter.buffer == id) {
        const ExprId actual = program_.use(parameter.extents[dimension]);
        const ExprNode& stride = program_[buffer.strides[dimension]];
        const bool repeats =
            stride.op == Op::select || program_.is_constant(buffer.strides[dimension], 0);
        return repeats ? buffer.shape[dimension] : actual;
      }
    }
    return buffer.extents[dimension];
  }

  Program& program_;
  const Function& function_;
  LoadRewriter<Check> check_{program_, Check{this}};
  IdMap<BufferId, LabelId> labels_;
};

constexpr StmtId check_bounds(Program& program, const Function& function) {
  return BoundsChecks(program, function).visit(function.body);
}

}  // namespace weft::detail
