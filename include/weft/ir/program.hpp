// The arena that owns all IR nodes of one plan, with constructors that do not simplify. Expressions
// are hash-consed, so equal expressions have equal handles. The constructors that simplify are in
// arith/.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/ir/derive.hpp>
#include <weft/ir/expr.hpp>
#include <weft/ir/external.hpp>
#include <weft/ir/limits.hpp>
#include <weft/ir/range.hpp>
#include <weft/ir/stmt.hpp>
#include <weft/ir/symbols.hpp>
#include <weft/support/arena.hpp>
#include <weft/support/diagnostics.hpp>
#include <weft/support/hash.hpp>

namespace weft::detail {

/// The arenas are bases rather than members, so that `program[id]` is one call in constant
/// evaluation.
class Program : public Diagnostics,
                Arena<ExprId, ExprNode>,
                Arena<StmtId, StmtNode>,
                Arena<VarId, Var>,
                Arena<BufferId, Buffer> {
  using Exprs = Arena<ExprId, ExprNode>;
  using Stmts = Arena<StmtId, StmtNode>;
  using Vars = Arena<VarId, Var>;
  using Buffers = Arena<BufferId, Buffer>;

 public:
  using Exprs::operator[];
  using Stmts::operator[];
  using Vars::operator[];
  using Buffers::operator[];

  constexpr Program() { rehash(128); }

  /// Every handle means the same in the copy.
  constexpr Program(const Program& other)
      : Diagnostics(other),
        Exprs(other),
        Stmts(other),
        Vars(other),
        Buffers(other),
        labels_(other.labels_),
        externals_(other.externals_),
        buckets_(other.buckets_),
        bucket_mask_(other.bucket_mask_),
        types_(other.types_),
        index_ops_(other.index_ops_),
        data_ops_(other.data_ops_) {
    for (int id = 1; id < count<ExprId>(); ++id) {
      Span<Operand>& operands = (*this)[static_cast<ExprId>(id)].operands;
      operands = operand_lists_.add(operands.first, operands.count);
    }
    for (int id = 1; id < count<StmtId>(); ++id) {
      StmtNode& node = (*this)[static_cast<StmtId>(id)];
      node.children = stmt_lists_.add(node.children.first, node.children.count);
      node.buffers = buffer_lists_.add(node.buffers.first, node.buffers.count);
    }
  }

  /// One more than the greatest handle of this kind.
  template <Handle Id>
  constexpr int count() const {
    using Element = std::remove_cvref_t<decltype((*this)[Id{}])>;
    return static_cast<int>(Arena<Id, Element>::next_id());
  }

  constexpr VarId add_var(Var&& var) {
    var.use = ExprId::none;
    return Vars::add(static_cast<Var&&>(var));
  }

  constexpr BufferId add_buffer(Buffer buffer) { return Buffers::add(std::move(buffer)); }

  constexpr const Text& operator[](LabelId id) const { return labels_[static_cast<int>(id) - 1]; }

  /// Equal texts share a label, so that equal nodes are one node.
  constexpr LabelId add_label(Text text) {
    for (int i = 0; i < labels_.size(); ++i) {
      if (labels_[i].view() == text.view()) {
        return static_cast<LabelId>(i + 1);
      }
    }
    labels_.push_back(std::move(text));
    return static_cast<LabelId>(labels_.size());
  }

  constexpr const External& operator[](ExternalId id) const {
    return externals_[static_cast<int>(id) - 1];
  }

  constexpr ExternalId add_external(External external) {
    externals_.push_back(std::move(external));
    return static_cast<ExternalId>(externals_.size());
  }

  constexpr void bind_external(ExternalId id, const Callable& callable) {
    externals_[static_cast<int>(id) - 1].callable = callable;
  }

  // These let a pass return at once where it has nothing to do.
  constexpr bool has_label_starting(std::string_view prefix) const {
    for (const Text& label : labels_) {
      if (label.view().starts_with(prefix)) {
        return true;
      }
    }
    return false;
  }

  constexpr bool has_carries() const {
    for (int i = 1; i < static_cast<int>(Buffers::next_id()); ++i) {
      if ((*this)[static_cast<BufferId>(i)].is_carry) {
        return true;
      }
    }
    return false;
  }

  constexpr bool has_externals() const { return !externals_.empty(); }
  constexpr bool has_type(Type type) const { return (types_ >> static_cast<int>(type) & 1U) != 0; }
  constexpr bool has_casts() const { return has_op(Op::cast); }
  constexpr bool has_remainders() const { return has_op(Op::floor_mod); }
  constexpr bool has_any_on_data(EnumSet<Op> ops) const { return (data_ops_ & ops.bits) != 0; }
  constexpr bool has_any_type(EnumSet<Type> types) const { return (types_ & types.bits) != 0; }

  /// Hash-conses: returns the existing node with these fields, or else adds one.
  constexpr ExprId intern(Op op, Type type, int lanes, std::int64_t payload,
                          const Operand* operands, int count) {
    // One full `mix`, at the end: a call for each field would be dear in constant evaluation.
    Hash hash = ((static_cast<Hash>(op) << 16U | static_cast<Hash>(type) << 8U) +
                 static_cast<Hash>(lanes)) *
                0x9e3779b97f4a7c15U;
    for (int i = 0; i < count; ++i) {
      hash = (hash * 0x2545f4914f6cdd1dU + (*this)[operands[i].expr].hash) * 0x2545f4914f6cdd1dU +
             static_cast<Hash>(operands[i].scale);
    }
    hash = mix(hash, static_cast<Hash>(payload));
    for (ExprId id = buckets_[static_cast<int>(hash & bucket_mask_)]; id != ExprId::none;) {
      const ExprNode& node = (*this)[id];
      if (node.hash == hash && node.op == op && node.type == type && node.lanes == lanes &&
          node.payload == payload && has_operands(node, operands, count)) {
        return id;
      }
      id = node.next_in_bucket;
    }
    return add_node({op, type, lanes, payload, operand_lists_.add(operands, count), unbounded,
                     VarId::none, 0, false, false, false, false, hash, 0, ExprId::none});
  }

  constexpr ExprId make(Op op, Type type, int lanes, std::initializer_list<ExprId> operands,
                        std::int64_t payload = 0) {
    Operand list[3]{};
    int count = 0;
    for (const ExprId operand : operands) {
      list[count++] = {operand, 1};
    }
    return intern(op, type, lanes, payload, &list[0], count);
  }

  constexpr ExprId constant(Type type, std::int64_t bits) {
    return intern(Op::constant, type, 1, bits, nullptr, 0);
  }

  constexpr ExprId index(std::int64_t value) {
    if (value < -1 || value > most_memoized) {
      return intern(Op::constant, Type::index, 1, value, nullptr, 0);
    }
    ExprId& known = small_[value + 1];
    return known != ExprId::none ? known : known = constant(Type::index, value);
  }

  constexpr ExprId boolean(bool value) {
    const int bit = value ? 1 : 0;
    ExprId& known = booleans_[bit];
    return known != ExprId::none ? known : known = constant(Type::boolean, bit);
  }

  /// A use of `var`; a constant if it can take only one value.
  constexpr ExprId use(VarId var) {
    Var& info = (*this)[var];
    if (info.use == ExprId::none) {
      const ExprId id =
          intern(Op::variable, info.type, info.lanes, static_cast<std::int64_t>(var), nullptr, 0);
      const Range& range = (*this)[id].range;
      info.use = range.min == range.max ? index(range.min) : id;
    }
    return info.use;
  }

  constexpr ExprId load(BufferId buffer, const Vector<ExprId>& indices, int lanes = 1) {
    Vector<Operand> list;
    for (const ExprId index : indices) {
      list.push_back({index, 1});
    }
    return intern(Op::load, (*this)[buffer].type, lanes, static_cast<std::int64_t>(buffer),
                  list.begin(), list.size());
  }

  constexpr ExprId let(VarId var, ExprId value, ExprId body) {
    const ExprNode& result = (*this)[body];
    return make(Op::let, result.type, result.lanes, {value, body}, static_cast<std::int64_t>(var));
  }

  constexpr ExprId per_lane(VarId lane, int lanes, ExprId value) {
    return make(Op::per_lane, (*this)[value].type, lanes, {value}, static_cast<std::int64_t>(lane));
  }

  constexpr bool is_constant(ExprId id, std::int64_t bits) const {
    const ExprNode& node = (*this)[id];
    return node.op == Op::constant && node.payload == bits;
  }

  /// The scalar that `id` repeats in every lane, or else `id` itself.
  constexpr ExprId without_broadcast(ExprId id) const {
    const ExprNode& node = (*this)[id];
    return node.op == Op::broadcast ? node.value() : id;
  }

  constexpr bool is_true(ExprId id) const { return is_constant(id, 1); }
  constexpr bool is_false(ExprId id) const { return is_constant(id, 0); }

  /// Adds `node` with these children in place of its own.
  constexpr StmtId add_stmt(const StmtNode& node, const Vector<StmtId>& children) {
    return add_stmt(node, children.begin(), children.size());
  }

  constexpr StmtId add_stmt(StmtNode node, const StmtId* children, int count) {
    node.children = stmt_lists_.add(children, count);
    node.depth = 0;
    for (int i = 0; i < count; ++i) {
      const int depth = (*this)[children[i]].depth;
      node.depth = depth >= node.depth ? depth + 1 : node.depth;
    }
    if (node.depth > max_statement_depth) {
      fail({"statements are nested more than ", max_statement_depth, " deep; compute some stages ",
            "at the root"});
    }
    return Stmts::add(StmtNode(node));
  }

  constexpr StmtId store(ExprId target, ExprId value, StmtFlag flag = StmtFlag::plain) {
    return add_stmt({StmtKind::store, {}, {}, target, value, {}, {}, 0, static_cast<int>(flag)},
                    nullptr, 0);
  }

  constexpr StmtId loop(LoopKind kind, VarId var, ExprId extent, StmtId body,
                        StmtFlag flag = StmtFlag::plain) {
    if (body == StmtId::none ||
        ((*this)[extent].op == Op::constant && (*this)[extent].bits() <= 0)) {
      return StmtId::none;
    }
    return add_stmt({StmtKind::loop, kind, var, {}, extent, {}, {}, 0, static_cast<int>(flag)},
                    &body, 1);
  }

  constexpr StmtId branch(ExprId condition, StmtId body, StmtId otherwise = StmtId::none) {
    if ((*this)[condition].op == Op::constant || body == otherwise) {
      return is_true(condition) ? body : otherwise;
    }
    const StmtId sides[] = {body, otherwise};
    return add_stmt({StmtKind::branch, {}, {}, {}, condition, {}, {}, 0, 0}, &sides[0], 2);
  }

  constexpr StmtId let(VarId var, ExprId value, StmtId body) {
    return add_stmt({StmtKind::let, {}, var, {}, value, {}, {}, 0, 0}, &body, 1);
  }

  constexpr StmtId allocate(const Vector<BufferId>& buffers, StmtId body) {
    if (buffers.empty() || body == StmtId::none) {
      return body;
    }
    const Span<BufferId> list = buffer_lists_.add(buffers.begin(), buffers.size());
    return add_stmt({StmtKind::allocate, {}, {}, {}, {}, {}, list, 0, 0}, &body, 1);
  }

  constexpr StmtId block(const Vector<StmtId>& statements) {
    Vector<StmtId> flat;
    for (const StmtId statement : statements) {
      const StmtNode& node = (*this)[statement];
      if (node.kind == StmtKind::block) {
        flat.append(node.children.first, node.children.count);
      } else {
        flat.push_back(statement);
      }
    }
    if (flat.size() <= 1) {
      return flat.empty() ? StmtId::none : flat[0];
    }
    return add_stmt({StmtKind::block, {}, {}, {}, {}, {}, {}, 0, 0}, flat);
  }

  /// A statement of one of the kinds that have no constructor of their own.
  template <class Payload = StmtFlag>
  constexpr StmtId statement(StmtKind kind, ExprId target, ExprId operand,
                             const Vector<StmtId>& children = {}, Payload payload = {}) {
    return add_stmt({kind, {}, {}, target, operand, {}, {}, 0, static_cast<int>(payload)},
                    children);
  }

  constexpr StmtId text(std::string_view bytes) {
    return statement(StmtKind::text, ExprId::none, ExprId::none, {}, add_label({bytes}));
  }

  constexpr void refuse_depth() {
    fail({"an expression is more than ", max_expression_depth, " operations deep; compute a part ",
          "of it in a stage that is not inlined"});
  }

 private:
  constexpr bool has_op(Op op) const {
    return ((index_ops_ | data_ops_) >> static_cast<int>(op) & 1U) != 0;
  }

  static constexpr bool has_operands(const ExprNode& node, const Operand* operands, int count) {
    bool same = node.operands.count == count;
    for (int i = 0; same && i < count; ++i) {
      const Operand& own = node.operands.first[i];
      same = own.expr == operands[i].expr && own.scale == operands[i].scale;
    }
    return same;
  }

  constexpr void link(ExprId id) {
    ExprNode& node = (*this)[id];
    ExprId& head = buckets_[static_cast<int>(node.hash & bucket_mask_)];
    node.next_in_bucket = head;
    head = id;
  }

  constexpr void rehash(int bucket_count) {
    buckets_.assign(bucket_count, ExprId::none);
    bucket_mask_ = static_cast<Hash>(bucket_count - 1);
    for (int id = 1; id < static_cast<int>(Exprs::next_id()); ++id) {
      link(static_cast<ExprId>(id));
    }
  }

  constexpr ExprId add_node(ExprNode&& node) {
    derive_fields(*this, node);
    types_ |= std::uint64_t{1} << static_cast<int>(node.type);
    (node.type == Type::index ? index_ops_ : data_ops_) |= std::uint64_t{1}
                                                           << static_cast<int>(node.op);
    if (node.depth > max_expression_depth) {
      refuse_depth();
    }
    const ExprId id = Exprs::add(static_cast<ExprNode&&>(node));
    // In constant evaluation, clearing buckets costs more than following chains, so the table runs
    // at a load factor of up to 4. At run time it is the other way round, and the limit is 1/2.
    if (static_cast<Hash>(id) >
        (__builtin_is_constant_evaluated() ? 4 * bucket_mask_ : bucket_mask_ / 2)) {
      rehash((std::is_constant_evaluated() ? 8 : 4) * buckets_.size());
    } else {
      link(id);
    }
    return id;
  }

  ListPool<Operand> operand_lists_;
  ListPool<StmtId> stmt_lists_;
  ListPool<BufferId> buffer_lists_;
  Vector<Text> labels_;
  Vector<External> externals_;
  Vector<ExprId> buckets_;
  Hash bucket_mask_ = 0;
  static constexpr int most_memoized = 64;
  ExprId small_[most_memoized + 2]{};  ///< A memo of `index`, from -1 on
  ExprId booleans_[2]{};               ///< A memo of `boolean`
  std::uint64_t types_ = 0;            ///< A bit for each type that a node has
  std::uint64_t index_ops_ = 0;        ///< And for each operation that gives an index
  std::uint64_t data_ops_ = 0;         ///< Or anything else
};

}  // namespace weft::detail
