// Vectorizes a running sum along its own axis, together with the store that uses each of its steps.
//
//   for x < n: s = s + a[x]        →    for x < n, 4 at a time:
//              out[x] = f(s)              let p = a[x : 4], plus itself shifted by 1, and then by 2
//                                         out[x : 4] = f(p + broadcast(s))
//                                         s = s + lane 3 of p
//                                       .. and the rest as before
//
// This regroups the additions. That changes no sum of integers, and a sum of floats must permit it.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/vector/vectorize_statements.hpp>
#include <weft/lower/vector/widest_type.hpp>

namespace weft::detail {

/// Two lanes take as many additions as the scalar loop does, and shuffles too.
inline constexpr int fewest_prefix_lanes = 4;

/// Whether a running sum that is kept in `buffer` may be regrouped, and would gain by it.
constexpr bool can_sum_in_vectors(const Target& target, const Buffer& buffer) {
  return (is_integer(buffer.type) || buffer.may_regroup) && buffer.type != Type::index &&
         size_of(buffer.type) >= 4 &&
         target.vector_bytes >= fewest_prefix_lanes * size_of(buffer.type) && !target.is_gpu();
}

/// Whether `loop` is serial, and starts with a store to such a buffer.
constexpr bool may_be_running_sum(const Program& program, const Target& target,
                                  const StmtNode& loop) {
  const StmtNode* first = &program[loop.body()];
  while ((first->kind == StmtKind::block || first->kind == StmtKind::let) &&
         first->children.count > 0) {
    first = &program[first->children[0]];
  }
  return loop.loop_kind == LoopKind::serial && first->kind == StmtKind::store &&
         can_sum_in_vectors(target, program[program[first->target].buffer()]);
}

class PrefixSum {
 public:
  constexpr PrefixSum(Program& program, VectorContext& context, const StmtNode& loop)
      : program_(program), context_(context), loop_(loop), lets_(program) {}

  /// None unless the loop has that form, and its accesses are contiguous. Requires:
  /// `may_be_running_sum`.
  constexpr StmtId run() {
    if (!collect_stores(loop_.body()) || stores_.size() != 2 || !find_term() || !is_independent()) {
      return StmtId::none;
    }
    const VectorShape shape{&context_, WidestType(program_, loop_.var).of(program_.block(stores_))};
    const int lanes = shape.lanes_in_register();
    if (lanes < fewest_prefix_lanes || program_[loop_.extent()].range.max < lanes) {
      return StmtId::none;
    }
    const ExprId extent = at_least_zero(program_, loop_.extent());
    const ExprId count = divide_down(program_, extent, lanes);
    const VarId part = counter(".part", count);
    const StmtId vectors = one_vector(affine(program_, program_.use(part), lanes, 0), shape);
    if (context_.has_scalarized) {
      return StmtId::none;
    }
    const ExprId left = add_scaled(program_, extent, count, -lanes);
    const VarId single = counter(".rest", left);
    Substitution to_rest(program_);
    to_rest.bind(loop_.var, add_scaled(program_, program_.use(single), count, lanes));
    const StmtId rest = map_expressions(program_, program_.block(stores_), to_rest);
    return program_.block({program_.loop(LoopKind::serial, part, count, vectors),
                           program_.loop(LoopKind::serial, single, left, rest)});
  }

 private:
  /// Notes the stores of `id`, with the lets put in their places. Returns whether that is all of
  /// it. A let of the sum would show the wrong step after that.
  constexpr bool collect_stores(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      stores_.push_back(id);
      return stores_.size() <= 2;
    }
    if (node.kind == StmtKind::let) {
      const int before = stores_.size();
      lets_.bind(node.var, lets_(node.value()));
      return collect_stores(node.body()) &&
             (stores_.size() == before + 1 ||
              !reads_any(program_, node.value(), changed_buffers(program_, id)));
    }
    bool is_all = node.kind == StmtKind::block;
    for (const StmtId child : node.children) {
      is_all = is_all && collect_stores(child);
    }
    return is_all;
  }

  constexpr bool find_term() {
    for (StmtId& store : stores_) {
      store = map_expressions(program_, store, lets_);
    }
    sum_ = program_[stores_[0]].target;
    const ExprNode& next = program_[program_[stores_[0]].value()];
    if (next.op != Op::add || (next.lhs() != sum_ && next.rhs() != sum_)) {
      return false;
    }
    term_ = next.lhs() == sum_ ? next.rhs() : next.lhs();
    return program_[sum_].last_var < loop_.var && !program_[sum_].gathers;
  }

  constexpr BufferId sum_buffer() const { return program_[program_[stores_[0]].target].buffer(); }

  /// Whether the sum is all that one iteration passes on to the next.
  constexpr bool is_independent() const {
    const StmtNode& use = program_[stores_[1]];
    const ExprNode& target = program_[use.target];
    LoadCollector reads(program_);
    reads.visit(use.value());
    bool is = target.buffer() != sum_buffer() && !target.gathers &&
              varying_part(program_, target.index(0), loop_.var) == program_.use(loop_.var) &&
              is_elementwise_update(program_, use) &&
              !reads_any(program_, term_, {sum_buffer(), target.buffer()});
    for (const ExprId load : reads.loads()) {
      is = is && (load == sum_ || program_[load].buffer() != sum_buffer());
    }
    return is;
  }

  /// The iterations from `start` on.
  constexpr StmtId one_vector(ExprId start, const VectorShape& shape) {
    const int count = shape.lanes_in_register();
    Lanes lanes(program_, counter(".lane", program_.index(count)), count);
    Substitution to_lanes(program_);
    to_lanes.bind(loop_.var, add(program_, start, program_.use(lanes.var)));
    ValueVectorizer values(program_, lanes, shape);
    VectorLets lets(program_);
    const Type type = program_[sum_].type;
    const ExprId zeros = values(program_.constant(type, Literal(-0.0).as(type).bits));
    ExprId prefixes = lets.add("terms", values(to_lanes(term_)));
    for (int shift = 1; shift < count; shift *= 2) {
      const ExprId shifted = shuffle(program_, zeros, prefixes, consecutive(count - shift, count));
      prefixes = lets.add("prefixes", binary(program_, Op::add, prefixes, shifted));
    }
    const ExprId sums = lets.add("sums", binary(program_, Op::add, prefixes, values(sum_)));

    LoadRewriter from_sums(program_,
                           [&](ExprId load) { return load == sum_ ? values.lane_of(sums) : load; });
    const StmtId use =
        map_expressions(program_, map_expressions(program_, stores_[1], to_lanes), from_sums);
    const ExprId total = program_.make(Op::lane, type, 1, {prefixes, program_.index(count - 1)});
    return lets.bind_around(
        program_.block({StatementVectorizer(program_, lanes, shape).statement(use),
                        program_.store(sum_, binary(program_, Op::add, total, sum_))}));
  }

  constexpr VarId counter(const char* suffix, ExprId extent) {
    return add_counter(program_, {program_[loop_.var].name, suffix}, extent);
  }

  Program& program_;
  VectorContext& context_;
  const StmtNode& loop_;
  Substitution lets_;
  Vector<StmtId> stores_;
  ExprId sum_ = ExprId::none;
  ExprId term_ = ExprId::none;
};

}  // namespace weft::detail
