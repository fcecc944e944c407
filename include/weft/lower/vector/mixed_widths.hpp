// Gives the narrow work of a statement whole registers, although the statement has wider types too.
// The wide work is then done in several *parts*, each of a register:
//
//   out[x] = float(absdiff(a[x], b[x]))    →    let d = absdiff(a[x : 32], b[x : 32])
//                                               out[x : 8] = float(lanes 0 to 7 of d)
//                                               .. and three more
//
// Each value that passes between the two widths costs a shuffle for each part, so this pays only if
// there is more narrow work than that. One part may be stored before the next is computed, which is
// safe because the lanes of a vectorized loop are independent.
#pragma once

#include <concepts>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/optimize/common_subexpressions.hpp>
#include <weft/lower/vector/integers/packs.hpp>
#include <weft/lower/vector/vectorize_values.hpp>

namespace weft::detail {

/// Tells the narrow nodes of a statement from the wide ones.
struct WidthDivide {
  const Program& program;
  VarId lane;
  int bytes;  ///< Of the narrow ones

  constexpr bool is_wide(Type type) const { return size_of(type) > bytes; }

  /// A condition or an index is as wide as what it is made of.
  constexpr bool is_wide(ExprId id) const {
    const ExprNode& node = program[id];
    if (node.last_var < lane) {
      return false;
    }
    if (node.type == Type::index && DataIndices(program, lane).bytes_for_offset(id) > bytes) {
      return true;
    }
    if (is_comparison(node.op) && program[node.lhs()].type != Type::index &&
        program[node.lhs()].type != Type::boolean) {
      return has_wide_operand(node);
    }
    if (node.type == Type::index || (node.type == Type::boolean && node.op != Op::load)) {
      return node.depth >= shallow || has_wide_operand(node);
    }
    return is_wide(node.type);
  }

  constexpr bool has_wide_operand(const ExprNode& node) const {
    for (const Operand& operand : node.operands) {
      if (is_wide(operand.expr)) {
        return true;
      }
    }
    return false;
  }

  /// Whether it has an operand or a result that is wide.
  constexpr bool is_wide_work(ExprId id) const {
    return is_wide(id) || has_wide_operand(program[id]);
  }
};

constexpr bool reads_under_guard(const Program& program, ExprId id, VarId lane,
                                 IdMap<ExprId, bool>& seen) {
  const ExprNode& node = program[id];
  if (!node.reads || node.last_var < lane || seen.get(id)) {
    return false;
  }
  seen.set(id, true);
  bool does = node.guards();
  for (const Operand& operand : node.operands) {
    does = does || reads_under_guard(program, operand.expr, lane, seen);
  }
  return does;
}

/// Whether a value of `stores` loads under a guard. Work that is taken out of it would lose that.
constexpr bool reads_under_guard(const Program& program, const Vector<StmtId>& stores, VarId lane) {
  IdMap<ExprId, bool> seen;
  bool does = false;
  for (const StmtId id : stores) {
    does = does || reads_under_guard(program, program[id].value(), lane, seen);
  }
  return does;
}

/// Estimates the instructions that each part saves, if the narrow work has whole registers.
class NarrowWork {
 public:
  constexpr NarrowWork(Program& program, const Target& target, VarId lane, int bytes)
      : program_(program), target_(target), divide_{program, lane, bytes}, lane_(lane) {}

  constexpr bool pays_in(const Vector<StmtId>& stores) {
    bool stores_vectors = true;
    for (const StmtId id : stores) {
      const Type type = program_[program_[id].target].type;
      const bool is_wide = divide_.is_wide(type);
      const ExprId place = varying_part(program_, program_[program_[id].target].index(0), lane_);
      const bool has_wide_mask = type == Type::boolean && divide_.is_wide(program_[id].value());
      stores_vectors =
          stores_vectors && !has_wide_mask && (stores.size() > 1 || is_nearly_dense(place));
      saved_ += stores.size() > 1 && !is_wide ? shuffles_for_stride : 0;
      visit(program_[id].value(), is_wide);
    }
    return stores_vectors && saved_ > 0 && !reads_under_guard(program_, stores, lane_);
  }

 private:
  static constexpr int shuffles_for_stride = 3;
  static constexpr int math_function = 16;
  /// A shuffle, which few of a processor's ports can do.
  static constexpr int crossing = 2;
  /// What packs save over narrowing each part alone.
  static constexpr int packing = 1;

  /// With AVX-512, one permutation of two registers fills a part.
  constexpr int shuffles_for_load(Type type) const {
    return block_lanes(target_, type) * size_of(type) > narrowest_register ? 1
                                                                           : shuffles_for_stride;
  }

  /// Whether `offset` is the lane, but for clamps.
  constexpr bool is_nearly_dense(ExprId offset) const {
    const ExprNode& node = program_[offset];
    if (class_of(node.op) == OpClass::extremum) {
      const bool is_first = program_[node.lhs()].last_var >= lane_;
      return is_nearly_dense(varying_part(program_, is_first ? node.lhs() : node.rhs(), lane_));
    }
    return node.op == Op::variable;
  }

  constexpr void visit(ExprId id, bool is_for_wide_work) {
    const ExprNode& node = program_[id];
    if (node.last_var < lane_ || node.type == Type::index || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    const bool is_wide_work = divide_.is_wide_work(id);
    if (node.op == Op::load) {
      const bool is_dense = is_nearly_dense(varying_part(program_, node.index(0), lane_));
      if (!is_wide_work && !is_dense) {
        saved_ += shuffles_for_load(node.type) - (is_for_wide_work ? crossing : 0);
      }
      return;
    }
    if (is_wide_work && !is_for_wide_work && node.op == Op::cast &&
        size_of(node.type) == divide_.bytes) {
      saved_ += has_packs(node.type, program_[node.value()].type) ? packing : 0;
    } else if (is_wide_work != is_for_wide_work) {
      saved_ -= crossing;
    }
    if (!is_wide_work) {
      saved_ += node.op == Op::math ? math_function : 1;
    }
    for (const Operand& operand : node.operands) {
      visit(operand.expr, is_wide_work);
    }
  }

  Program& program_;
  const Target& target_;
  WidthDivide divide_;
  VarId lane_;
  int saved_ = 0;
  IdMap<ExprId, bool> seen_;
};

/// The shape in which `stores` are cheapest, given the one in which their widest type fills a
/// register.
constexpr VectorShape with_whole_registers(Program& program, const Vector<StmtId>& stores,
                                           VarId lane, VectorShape shape) {
  for (int bytes = 1; bytes < size_of(shape.widest); bytes *= 2) {
    if (NarrowWork(program, shape.context->target, lane, bytes).pays_in(stores)) {
      shape.widest = integer_type(bytes, true);
      break;
    }
  }
  return shape;
}

/// Takes the wide work out of one vector's stores, or the narrow work if the stores are wide.
class MixedWidths {
 public:
  constexpr MixedWidths(Program& program, Lanes& lanes, const VectorShape& shape)
      : program_(program),
        lanes_(lanes),
        narrow_{shape.context, shape.widest},
        wide_{shape.context, shape.in_parts},
        divide_{program, lanes.var, size_of(shape.widest)} {}

  /// `vectorize(lanes, shape, statement)` does the rest.
  template <std::invocable<Lanes&, const VectorShape&, StmtId> Vectorize>
  constexpr StmtId run(const Vector<StmtId>& stores, const Vectorize& vectorize) {
    if (lanes_.count <= wide_.lanes_in_register()) {
      return vectorize(lanes_, wide_, program_.block(stores));
    }
    // The shape may have been chosen for the channels of a pixel, in each of which a guard on the
    // channel is decided. The guard is still there if their loop is kept after all.
    if (reads_under_guard(program_, stores, lanes_.var)) {
      return in_parts(stores, vectorize);
    }
    const bool are_wide = divide_.is_wide(program_[program_[stores[0]].target].type);
    Vector<StmtId> rest;
    for (const StmtId id : stores) {
      certain_.push_back(program_[id].value());
    }
    for (const StmtId id : stores) {
      const StmtNode& store = program_[id];
      rest.push_back(program_.store(store.target, rewrite(store.value(), are_wide), store.flag()));
    }
    return lets_.bind_around(are_wide ? in_parts(rest, vectorize)
                                      : vectorize(lanes_, narrow_, program_.block(rest)));
  }

 private:
  template <std::invocable<Lanes&, const VectorShape&, StmtId> Vectorize>
  constexpr StmtId in_parts(const Vector<StmtId>& stores, const Vectorize& vectorize) {
    Vector<StmtId> parts;
    for_each_part([&](Lanes& lanes, Substitution& move) {
      parts.push_back(
          vectorize(lanes, wide_, map_expressions(program_, program_.block(stores), move)));
    });
    return program_.block(parts);
  }

  /// Gives `use` the lanes of each part, and what moves an expression to them.
  template <std::invocable<Lanes&, Substitution&> Use>
  constexpr void for_each_part(const Use& use) {
    const int count = wide_.lanes_in_register();
    const LaneParts parts(program_, lanes_.var, count, ".wide");
    for (int first = 0; first < lanes_.count; first += count) {
      Lanes lanes = parts.lanes();
      Substitution move = parts.from(first);
      use(lanes, move);
    }
  }

  /// `id`, with each largest piece of the other width's work replaced by a lane of its vector.
  constexpr ExprId rewrite(ExprId id, bool is_for_wide_work) {
    const ExprNode& node = program_[id];
    if (!lanes_.varies(id) || node.type == Type::index) {
      return id;
    }
    IdMap<ExprId, ExprId>& results = results_[is_for_wide_work ? 1 : 0];
    if (results.get(id) == ExprId::none) {
      const bool is_wide_work =
          node.type == Type::boolean ? is_for_wide_work : divide_.is_wide_work(id);
      auto inner = [&](ExprId operand) { return rewrite(operand, is_wide_work); };
      ExprId result = map_verbatim(program_, id, inner);
      if (is_wide_work && !is_for_wide_work) {
        result = lane_of(from_parts(result));
      } else if (is_for_wide_work && !is_wide_work && !is_dense_load(node)) {
        result = lane_of(vector_of(result, lanes_, narrow_, certain_));
      }
      results.set(id, result);
    }
    return results.get(id);
  }

  /// Each part can load its own lanes for less than a shuffle.
  constexpr bool is_dense_load(const ExprNode& node) const {
    return node.op == Op::load &&
           lanes_.contiguous_base(lanes_.straighten(node.index(0)).offset) != ExprId::none;
  }

  constexpr ExprId vector_of(ExprId id, Lanes& lanes, const VectorShape& shape,
                             const Vector<ExprId>& certain) const {
    ValueVectorizer values(program_, lanes, shape);
    for (const ExprId value : certain) {
      values.loads().expect(value);
    }
    return values(id);
  }

  constexpr ExprId from_parts(ExprId id) {
    const Packer packer(program_, wide_.context->target, id, size_of(wide_.widest));
    const bool packs =
        packer.source() != ExprId::none &&
        lanes_.count * size_of(program_[id].type) == wide_.context->target.vector_bytes;
    Vector<ExprId> parts;
    for_each_part([&](Lanes& lanes, Substitution& move) {
      Vector<ExprId> certain;
      for (const ExprId value : certain_) {
        certain.push_back(move(value));
      }
      parts.push_back(vector_of(move(packs ? packer.source() : id), lanes, wide_, certain));
    });
    return packs ? packer.pack(parts) : Shuffler(program_).concatenate(parts);
  }

  constexpr ExprId lane_of(ExprId vector) {
    return program_.make(Op::lane, program_[vector].type, 1,
                         {lets_.add("narrow", vector), program_.use(lanes_.var)});
  }

  Program& program_;
  Lanes& lanes_;
  VectorShape narrow_;
  VectorShape wide_;
  WidthDivide divide_;
  Vector<ExprId> certain_;
  VectorLets lets_{program_};
  IdMap<ExprId, ExprId> results_[2];
};

}  // namespace weft::detail
