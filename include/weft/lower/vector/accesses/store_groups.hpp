// Finds stores that together fill their memory, so that they can be interleaved in registers.
//
//   for c < 3: out[3 * x + c] = f(x, c)    →    the group f(x, 0), f(x, 1), f(x, 2), at out[3 * x]
//
// All values of a group are computed before any is stored. That changes nothing, since each reads
// the buffer only at its own element, if at all. Stores to several planes are done together too, if
// they can then share the loads of an interleaved source.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/accesses/data_indices.hpp>
#include <weft/lower/vector/accesses/pattern_loads.hpp>

namespace weft::detail {

/// How far `offset` moves with `var`, if that is one of its terms; otherwise 0.
constexpr std::int64_t stride_along(const Program& program, ExprId offset, VarId var) {
  const ExprNode& sum = program[offset];
  for (int i = sum.operands.count - 1; sum.op == Op::affine && i >= 0; --i) {
    const ExprNode& term = program[sum.operands.first[i].expr];
    if (term.op == Op::variable && term.var() == var) {
      return sum.operands.first[i].scale;
    }
  }
  return sum.op == Op::variable && sum.var() == var ? 1 : 0;
}

/// Whether the store reads its own buffer nowhere but at its target.
constexpr bool is_elementwise_update(const Program& program, const StmtNode& store) {
  LoadCollector collector(program);
  collector.visit(store.value());
  for (const ExprId load : collector.loads()) {
    if (program[load].buffer() == program[store.target].buffer() && load != store.target) {
      return false;
    }
  }
  return true;
}

constexpr bool is_short_loop(const Program& program, const StmtNode& node) {
  return node.kind == StmtKind::loop &&
         (node.loop_kind == LoopKind::serial || node.loop_kind == LoopKind::unrolled) &&
         program[node.extent()].op == Op::constant &&
         program[node.extent()].bits() <= most_channels;
}

/// The first store of a statement that has only short loops and blocks around it; or none.
constexpr StmtId first_store(const Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (is_short_loop(program, node) || (node.kind == StmtKind::block && id != StmtId::none)) {
    return first_store(program, node.children.first[0]);
  }
  return node.kind == StmtKind::store ? id : StmtId::none;
}

/// Adds the stores of `id` to `stores`, with its loops unrolled. Returns whether that is all of it.
constexpr bool list_stores(Program& program, StmtId id, Vector<StmtId>& stores) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::store) {
    stores.push_back(id);
    return stores.size() <= most_channels;
  }
  const bool is_loop = is_short_loop(program, node);
  if (!is_loop && node.kind != StmtKind::block) {
    return false;
  }
  const std::int64_t count = is_loop ? program[node.extent()].bits() : node.children.count;
  for (int i = 0; i < count; ++i) {
    Substitution substitute(program);
    if (is_loop) {
      substitute.bind(node.var, program.index(i));
    }
    const StmtId child = node.children[is_loop ? 0 : i];
    if (!list_stores(program, map_expressions(program, child, substitute), stores)) {
      return false;
    }
  }
  return true;
}

/// The stores of `id` in the order of their addresses, if they are a group as `lane` runs;
/// otherwise empty.
constexpr Vector<StmtId> find_store_group(Program& program, StmtId id, VarId lane) {
  const StmtId first = first_store(program, id);
  if (first == StmtId::none || first == id) {
    return {};
  }
  const ExprNode& model = program[program[first].target];
  const std::int64_t stride = stride_along(program, model.index(0), lane);
  Vector<StmtId> stores;
  if (stride < 2 || model.gathers || !list_stores(program, id, stores) || stores.size() != stride) {
    return {};
  }
  const ExprId origin = program[program[stores[0]].target].index(0);
  IntervalAnalysis across(program);
  across.relax(lane);
  if (across.varies(add_scaled(program, origin, program.use(lane), -stride))) {
    return {};
  }
  LaneList places;
  std::int64_t least = 0;
  for (const StmtId each : stores) {
    const ExprNode& target = program[program[each].target];
    const Linear distance = difference(program, target.index(0), origin);
    if (target.buffer() != model.buffer() || !distance.terms.empty() ||
        !is_elementwise_update(program, program[each])) {
      return {};
    }
    places.push_back(distance.offset);
    least = lesser(least, distance.offset);
  }
  Vector<StmtId> group;
  for (std::int64_t place = least; place < least + stride; ++place) {
    if (!places.contains(place)) {
      return {};
    }
    group.push_back(stores[places.find(place)]);
  }
  return group;
}

/// Whether the store has a load at a small stride, or a gather.
constexpr bool is_strided_reader(const Program& program, const StmtNode& store, VarId lane) {
  LoadCollector collector(program);
  collector.visit(store.value());
  for (const ExprId load : collector.loads()) {
    const ExprId offset = program[load].index(0);
    const std::int64_t stride = stride_along(program, offset, lane);
    if ((stride > 1 && stride <= most_channels) || DataIndices(program, lane).has_data(offset)) {
      return true;
    }
  }
  return false;
}

/// The stores of `id`, if they are a few to planes of one type, and none reads what another writes.
/// Computed together, they can share the loads of an interleaved source.
constexpr Vector<StmtId> find_planar_stores(Program& program, StmtId id, VarId lane) {
  constexpr int most_planes = 4;
  Vector<StmtId> stores;
  if (!list_stores(program, id, stores) || stores.size() > most_planes) {
    return {};
  }
  const Type type = program[program[stores[0]].target].type;
  const Vector<BufferId> written = changed_buffers(program, id);
  for (const StmtId each : stores) {
    const ExprNode& target = program[program[each].target];
    if (target.type != type || type == Type::boolean || target.gathers ||
        varying_part(program, target.index(0), lane) != program.use(lane) ||
        reads_any(program, program[each].value(), written)) {
      return {};
    }
  }
  return stores;
}

/// Those of either kind.
constexpr Vector<StmtId> find_related_stores(Program& program, StmtId id, VarId lane) {
  const StmtId first = first_store(program, id);
  if (first == StmtId::none || first == id) {
    return {};
  }
  const ExprNode& target = program[program[first].target];
  if (stride_along(program, target.index(0), lane) != 1) {
    return find_store_group(program, id, lane);
  }
  if (program[target.buffer()].scope == Scope::local ||
      !is_strided_reader(program, program[first], lane)) {
    return {};
  }
  return find_planar_stores(program, id, lane);
}

}  // namespace weft::detail
