// Turns a statement about one lane into a statement about one hardware vector, or where that cannot
// be done, into a loop over the lanes.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/optimize/common_subexpressions.hpp>
#include <weft/lower/vector/accesses/store_groups.hpp>
#include <weft/lower/vector/mixed_widths.hpp>
#include <weft/lower/vector/phases.hpp>
#include <weft/lower/vector/vectorize_values.hpp>

namespace weft::detail {

class StatementVectorizer {
 public:
  constexpr StatementVectorizer(Program& program, Lanes& lanes, const VectorShape& shape)
      : program_(program), lanes_(lanes), shape_(shape), values_(program, lanes, shape) {}

  constexpr StmtId statement(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      return by_phase({id});
    }
    if (node.kind == StmtKind::prefetch) {
      return StmtId::none;
    }
    if (!lanes_.varies(node.operand)) {
      if (const Vector<StmtId> group = find_related_stores(program_, id, lanes_.var);
          !group.empty() && !is_masked() && block_for(program_[group[0]]) > 1) {
        return by_phase(group);
      }
      return map_children(program_, id, [&](StmtId child) { return statement(child); });
    }
    if (node.kind == StmtKind::let) {
      return let(id, node);
    }
    return node.kind == StmtKind::branch ? branch(id, node) : lane_by_lane(id);
  }

  /// `id` in the first `count` lanes alone. With none it is skipped, which is what makes it safe to
  /// read a value that all lanes share.
  constexpr StmtId in_leading_lanes(StmtId id, ExprId count) {
    VectorShape shape = shape_;
    shape.active = is_masked() ? minimum(program_, shape_.active, count) : count;
    const StmtId body = StatementVectorizer(program_, lanes_, shape).statement(id);
    return program_.branch(less(program_, program_.index(0), count), body);
  }

 private:
  constexpr bool is_masked() const { return shape_.is_masked(); }

  /// Conditions are shuffled as the bytes that they are in memory.
  constexpr Type shuffled_type(const StmtNode& store) const {
    const Type type = program_[store.target].type;
    return type == Type::boolean ? Type::uint8 : type;
  }

  constexpr int block_for(const StmtNode& store) const {
    return block_lanes(shape_.context->target, shuffled_type(store));
  }

  constexpr ExprId to_shuffle(const StmtNode& store) const {
    return convert(program_, shuffled_type(store), store.value());
  }

  constexpr ExprId from_shuffle(const StmtNode& store, ExprId vector) const {
    return program_[store.target].type == Type::boolean ? values_.is_nonzero(vector) : vector;
  }

  /// One store, or a group. Only the first division that has phases gets copies.
  constexpr StmtId by_phase(const Vector<StmtId>& stores) {
    Phases phases(program_, lanes_);
    for (int i = 0; shape_.context->may_have_phases && !is_masked() && i < stores.size(); ++i) {
      if (phases.find_in(program_[stores[i]].value())) {
        return phases.branch(program_.block(stores), [&](StmtId copy) {
          Vector<StmtId> group;
          list_stores(program_, copy, group);
          return by_width(group);
        });
      }
    }
    return by_width(stores);
  }

  constexpr StmtId by_width(const Vector<StmtId>& stores) {
    if (shape_.in_parts == shape_.widest) {
      return stores.size() == 1 ? store(stores[0], program_[stores[0]]) : together(stores);
    }
    return MixedWidths(program_, lanes_, shape_)
        .run(stores, [&](Lanes& lanes, const VectorShape& shape, StmtId id) {
          return StatementVectorizer(program_, lanes, shape).statement(id);
        });
  }

  /// Computes all of the values first.
  constexpr StmtId together(const Vector<StmtId>& group) {
    ValueVectorizer values(program_, lanes_, shape_);
    for (const StmtId each : group) {
      values.loads().expect(program_[each].value());
    }
    VectorLets lets(program_);
    Vector<ExprId> channels;
    for (const StmtId each : group) {
      channels.push_back(lets.add("channel", values(to_shuffle(program_[each]))));
    }
    const StmtNode& first = program_[group[0]];
    if (lanes_.contiguous_base(program_[first.target].index(0)) == ExprId::none) {
      return lets.bind_around(interleave(first, channels));
    }
    Vector<StmtId> stores;
    for (int i = 0; i < group.size(); ++i) {
      const StmtNode& each = program_[group[i]];
      const ExprNode& target = program_[each.target];
      const ExprId plane =
          values.loads().access(target.buffer(), lanes_.contiguous_base(target.index(0)));
      stores.push_back(program_.store(plane, channels[i], each.flag()));
    }
    return lets.bind_around(program_.block(stores));
  }

  /// `first` is the store of the first channel.
  constexpr StmtId interleave(const StmtNode& first, const Vector<ExprId>& channels) {
    const ExprNode& target = program_[first.target];
    ExprId offset =
        add_scaled(program_, target.index(0), program_.use(lanes_.var), -channels.size());
    Vector<StmtId> stores;
    const Vector<ExprId> parts = Shuffler(program_).interleave(channels, block_for(first));
    VectorLets pixels(program_);
    for (const ExprId part : parts) {
      const int lanes = program_[part].lanes;
      stores.push_back(program_.store(program_.load(target.buffer(), {offset}, lanes),
                                      from_shuffle(first, pixels.add("pixels", part)),
                                      first.flag()));
      offset = plus(program_, offset, lanes);
    }
    return pixels.bind_around(program_.block(stores));
  }

  constexpr StmtId branch(StmtId id, const StmtNode& node) {
    const bool has_else = node.otherwise() != StmtId::none;
    const ExprId leading = shape_.partial == Partial::by_lanes || has_else
                               ? ExprId::none
                               : lanes_.leading(node.condition(), true);
    const bool had_scalarized = shape_.context->has_scalarized;
    StmtId result =
        leading == ExprId::none ? lane_by_lane(id) : in_leading_lanes(node.body(), leading);
    if (leading != ExprId::none && is_masked()) {
      return result;  // A second copy for each nested guard would double the code each time.
    }
    if (!program_.is_false(lanes_.in_all_lanes(node.condition(), true))) {
      shape_.context->has_scalarized = had_scalarized;  // That was only for the edges.
    }
    if (has_else) {
      result = where_all_agree(node.condition(), false, node.otherwise(), result);
    }
    return where_all_agree(node.condition(), true, node.body(), result);
  }

  constexpr StmtId where_all_agree(ExprId condition, bool truth, StmtId body, StmtId otherwise) {
    const ExprId agree = lanes_.in_all_lanes(condition, truth);
    return program_.is_false(agree) ? otherwise
                                    : program_.branch(agree, statement(body), otherwise);
  }

  /// The body sees its lane of a vector variable. An index is put in place instead, so that the
  /// accesses that use it can be seen to be contiguous.
  constexpr StmtId let(StmtId id, const StmtNode& node) {
    const ExprNode& value = program_[node.value()];
    if (value.type == Type::index && !value.reads && !value.costly) {
      return body_with(node, node.value());
    }
    if (!values_.fits(value.type)) {
      return lane_by_lane(id);
    }
    const bool is_condition = value.type == Type::boolean;
    const ExprId vector = values_(is_condition ? values_.as_number(node.value()) : node.value());
    const VarId var = variable_for(vector, program_[node.var].name);
    const ExprId scalar = convert(program_, value.type, values_.lane_of(program_.use(var)));
    return program_.let(var, vector, body_with(node, scalar));
  }

  constexpr StmtId body_with(const StmtNode& let, ExprId value) {
    Substitution substitute(program_);
    substitute.bind(let.var, value);
    return statement(map_expressions(program_, let.body(), substitute));
  }

  constexpr VarId variable_for(ExprId vector, const Text& name) {
    return program_.add_var({.name = name, .type = program_[vector].type, .lanes = lanes_.count});
  }

  constexpr StmtId store(StmtId id, const StmtNode& node) {
    const ExprNode& target = program_[node.target];
    const Straightened access = lanes_.straighten(target.index(0));
    const ExprId base = lanes_.contiguous_base(access.offset);
    const ExprId lowest = base == ExprId::none ? reversed_base(node, access.offset) : base;
    if (lowest == ExprId::none) {
      return scatter(id, node);
    }
    ValueVectorizer values(program_, lanes_, shape_);
    values.loads().expect(node.value());
    if (is_masked() && program_.is_true(access.condition) &&
        values.loads().needs_no_mask(target.buffer(), base)) {
      const ExprId is_active = less(program_, program_.use(lanes_.var), shape_.active);
      const ExprId blend = choose(program_, is_active, node.value(), node.target, Guarding::no);
      return program_.store(program_.load(target.buffer(), {base}, lanes_.count), values(blend),
                            node.flag());
    }
    const ExprId value = base == ExprId::none
                             ? from_shuffle(node, reversed(values(to_shuffle(node))))
                             : values(node.value());
    const StmtId vector =
        program_.store(values.loads().access(target.buffer(), lowest), value, node.flag());
    return program_.is_true(access.condition)
               ? vector
               : program_.branch(access.condition, vector, lane_by_lane(id));
  }

  /// If the lanes of `offset` run backwards through memory, that of the last; otherwise none.
  constexpr ExprId reversed_base(const StmtNode& store, ExprId offset) const {
    const ExprId first = add(program_, offset, program_.use(lanes_.var));
    if (lanes_.varies(first) || is_masked() || block_for(store) == 1) {
      return ExprId::none;
    }
    return plus(program_, first, 1 - lanes_.count);
  }

  constexpr ExprId reversed(ExprId vector) const {
    LaneList from;
    for (int lane = lanes_.count - 1; lane >= 0; --lane) {
      from.push_back(lane);
    }
    return shuffle(program_, vector, vector, from);
  }

  /// A costly value is worth a vector even where its lanes are stored one by one.
  constexpr StmtId scatter(StmtId id, const StmtNode& node) {
    const ExprNode& value = program_[node.value()];
    if (!value.costly || value.type == Type::boolean) {
      return lane_by_lane(id);
    }
    const ExprId vector = values_(node.value());
    const VarId var = variable_for(vector, Text{"value"});
    const ExprId scalar = values_.lane_of(program_.use(var));
    return program_.let(var, vector,
                        lane_by_lane(program_.store(node.target, scalar, node.flag())));
  }

  /// An accumulator that is only read here is still read as whole vectors. Any index that is not a
  /// constant would keep the C++ compiler from holding it in registers.
  constexpr StmtId lane_by_lane(StmtId id) {
    shape_.context->has_scalarized = true;
    bool as_scalars = shape_.partial == Partial::remainder;
    for_each_stmt(program_, id, [&](const StmtNode& node) {
      as_scalars =
          as_scalars || (node.kind == StmtKind::store && is_accumulator(program_[node.target]));
    });
    LoadRewriter from_vectors(program_, [&](ExprId load) {
      const ExprNode& node = program_[load];
      const ExprId base =
          is_accumulator(node) && node.type != Type::boolean && values_.fits(node.type)
              ? lanes_.contiguous_base(node.index(0))
              : ExprId::none;
      return !values_.loads().is_in_accumulator(node.buffer(), base)
                 ? load
                 : values_.lane_of(program_.load(node.buffer(), {base}, lanes_.count));
    });
    const StmtId body = as_scalars ? id : map_expressions(program_, id, from_vectors);
    const ExprId all = program_.index(lanes_.count);
    return program_.loop(LoopKind::serial, lanes_.var,
                         is_masked() ? minimum(program_, shape_.active, all) : all, body);
  }

  constexpr bool is_accumulator(const ExprNode& access) const {
    return program_[access.buffer()].scope == Scope::local;
  }

  Program& program_;
  Lanes& lanes_;
  VectorShape shape_;
  ValueVectorizer values_;
};

}  // namespace weft::detail
