// The fields of every kind of node, stated once. Printing, equality, hashing, saving, loading and
// `ir::fields` all visit these, and know only what to do with a field of each type.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include <weft/module/module.hpp>
#include <weft/module/saved_names.hpp>

namespace weft::detail {

enum class Role : std::uint8_t {
  part,
  optional,  ///< A part that a file may leave at its default
  note,      ///< Metadata. It changes no result, so equality and hashing ignore it.
  binder,    ///< Variables or buffers that the fields after it can use
};

/// `visit(name, field, role)` may assign the field, as the loader does. Which fields are visited
/// next depends on the new value.
template <class V>
concept FieldVisitor = std::invocable<V&, const char*, std::int64_t&, Role>;

// Nodes are immutable, so a visitor gets one of these mutable copies.

struct ExprRecord {
  Op op = Op::constant;
  Type type = Type::index;
  int lanes = 1;
  std::int64_t payload = 0;
  Vector<ExprId> operands{};
  Vector<std::int64_t> scales{};
};

struct StmtRecord {
  StmtNode node{};  ///< Its lists are ignored, and those below are used.
  Vector<StmtId> children{};
  Vector<BufferId> buffers{};
};

inline ExprRecord record_of(const ExprNode& node) {
  ExprRecord record{node.op, node.type, node.lanes, node.payload};
  for (const Operand& operand : node.operands) {
    record.operands.push_back(operand.expr);
    record.scales.push_back(operand.scale);
  }
  return record;
}

inline StmtRecord record_of(const StmtNode& node) {
  StmtRecord record{node};
  record.children.append(node.children.first, node.children.count);
  record.buffers.append(node.buffers.first, node.buffers.count);
  return record;
}

inline Var record_of(const Var& var) { return var; }
inline Buffer record_of(const Buffer& buffer) { return buffer; }

/// A label that holds a string argument of a call, and so is printed in quotes.
enum class TextId : std::int32_t { none };

template <class T, std::integral Bits, FieldVisitor Visit>
void visit_as(const char* name, Bits& payload, Visit& visit, Role role = Role::part) {
  auto field = static_cast<T>(payload);
  visit(name, field, role);
  payload = static_cast<Bits>(field);
}

template <FieldVisitor Visit>
void visit_fields(ExprRecord& node, Visit& visit) {
  visit("op", node.op, Role::part);
  visit("type", node.type, Role::part);
  visit("lanes", node.lanes, Role::part);
  visit("operands", node.operands, Role::part);
  switch (description_of(node.op).payload) {
    case Payload::none:
      return;
    case Payload::bits:
      return visit("bits", node.payload, Role::part);
    case Payload::offset:
      visit("scales", node.scales, Role::part);
      return visit("offset", node.payload, Role::part);
    case Payload::variable:
      return visit_as<VarId>("variable", node.payload, visit);
    case Payload::binder:
      return visit_as<VarId>("variable", node.payload, visit, Role::binder);
    case Payload::buffer:
      return visit_as<BufferId>("buffer", node.payload, visit);
    case Payload::guards:
      return visit_as<bool>("guards", node.payload, visit);
    case Payload::function:
      return visit_as<Math>("function", node.payload, visit);
    case Payload::label:
      return visit_as<LabelId>("label", node.payload, visit);
  }
}

template <FieldVisitor Visit>
void visit_fields(StmtRecord& record, Visit& visit) {
  StmtNode& node = record.node;
  visit("kind", node.kind, Role::part);
  switch (node.kind) {
    case StmtKind::block:
    case StmtKind::fence:
      break;
    case StmtKind::barrier:
      visit_as<StmtFlag>("manner", node.payload, visit, Role::optional);
      visit("value", node.operand, Role::optional);
      break;
    case StmtKind::loop:
      visit("loop", node.loop_kind, Role::part);
      if (node.loop_kind == LoopKind::vectorized) {
        visit_as<StmtFlag>("manner", node.payload, visit, Role::optional);
      }
      visit("extent", node.operand, Role::part);
      visit("variable", node.var, Role::binder);
      break;
    case StmtKind::branch:
      visit("condition", node.operand, Role::part);
      break;
    case StmtKind::let:
      visit("value", node.operand, Role::part);
      visit("variable", node.var, Role::binder);
      break;
    case StmtKind::allocate:
      visit("buffers", record.buffers, Role::binder);
      break;
    case StmtKind::store:
    case StmtKind::argument:
      visit_as<StmtFlag>("manner", node.payload, visit, Role::optional);
      visit("value", node.operand, Role::part);
      visit("target", node.target, Role::part);
      break;
    case StmtKind::call:
      visit_as<ExternalId>("external", node.payload, visit);
      break;
    case StmtKind::text:
      visit_as<TextId>("text", node.payload, visit);
      break;
    case StmtKind::prefetch:
      visit("target", node.target, Role::part);
      break;
    case StmtKind::annotation:
      visit_as<LabelId>("label", node.payload, visit);
      visit("value", node.operand, Role::part);
      break;
  }
  visit("children", record.children, Role::part);
}

/// A variable's range is left out, since the loader could not verify it.
template <FieldVisitor Visit>
void visit_fields(Var& var, Visit& visit) {
  visit("name", var.name, Role::note);
  visit("type", var.type, Role::part);
  visit("lanes", var.lanes, Role::part);
}

template <FieldVisitor Visit>
void visit_fields(Buffer& buffer, Visit& visit) {
  visit("name", buffer.name, Role::note);
  visit("type", buffer.type, Role::part);
  visit("scope", buffer.scope, Role::note);
  visit("storage", buffer.storage, Role::part);
  // The layout of an argument follows from its view and the requirements.
  const bool is_argument = buffer.storage == Storage::argument;
  const Role layout = is_argument ? Role::note : Role::part;
  visit("extents", is_argument ? buffer.shape : buffer.extents, layout);
  visit("strides", buffer.strides, layout);
  visit("size", buffer.size, layout);
  visit("offset", buffer.offset, layout);
}

template <FieldVisitor Visit>
void visit_fields(Parameter& parameter, Visit& visit) {
  visit("name", parameter.name, Role::note);
  visit("kind", parameter.kind, Role::part);
  visit("type", parameter.type, Role::part);
  if (!is_tensor(parameter.kind)) {
    visit("variable", parameter.var, Role::binder);
    return;
  }
  visit("buffer", parameter.buffer, Role::binder);
  visit("extents", parameter.extents, Role::binder);
  visit("strides", parameter.strides, Role::binder);
  visit("alignment", parameter.alignment, Role::optional);
  visit("offset", parameter.offset, Role::optional);
}

template <FieldVisitor Visit>
void visit_fields(Binding& binding, Visit& visit) {
  visit("value", binding.value, Role::part);
  visit("variable", binding.var, Role::binder);
  visit("message", binding.message, Role::note);
}

template <FieldVisitor Visit>
void visit_fields(Requirement& requirement, Visit& visit) {
  visit("condition", requirement.condition, Role::part);
  visit("got", requirement.got, Role::note);
  visit("need", requirement.need, Role::note);
  visit("message", requirement.message, Role::note);
}

template <FieldVisitor Visit>
void visit_fields(Target& target, Visit& visit) {
  visit("vector_bytes", target.vector_bytes, Role::part);
  visit("vector_registers", target.vector_registers, Role::part);
  for (const TargetFeature& feature : target_features) {
    const bool is_in_every_file = feature.flag == &Target::has_fma;
    visit(feature.key, target.*feature.flag, is_in_every_file ? Role::part : Role::optional);
  }
  visit("l1_bytes", target.l1_bytes, Role::part);
  visit("l2_bytes", target.l2_bytes, Role::part);
  visit("l3_bytes", target.l3_bytes, Role::part);
  visit("compute_capability", target.device.compute_capability, Role::optional);
  visit("threads", target.device.threads, Role::optional);
  visit("threads_z", target.device.threads_z, Role::optional);
  visit("blocks_x", target.device.blocks_x, Role::optional);
  visit("blocks_yz", target.device.blocks_yz, Role::optional);
  visit("shared_bytes", target.device.shared_bytes, Role::optional);
  visit("argument_bytes", target.device.argument_bytes, Role::optional);
}

template <FieldVisitor Visit>
void visit_fields(LoweredFunction& function, Visit& visit) {
  auto& code = function.code;
  visit("name", function.name, Role::note);
  visit("target", function.target, Role::part);
  visit("attributes", function.attributes, Role::part);
  visit("assumes_no_aliasing", code.assumes_no_aliasing, Role::optional);
  visit("parameters", code.parameters, Role::part);
  visit("bindings", code.bindings, Role::part);
  visit("requirements", code.requirements, Role::part);
  visit("shared_bytes", code.shared_bytes, Role::part);
  visit("task_bytes", code.task_bytes, Role::part);
  visit("body", code.body, Role::part);
}

/// A record that is stored inside its owner, and has no handle.
template <class T>
concept InnerRecord = std::same_as<T, Parameter> || std::same_as<T, Binding> ||
                      std::same_as<T, Requirement> || std::same_as<T, Target>;

// The text of a field that is one.
inline std::string_view text_of(const Program& /*program*/, const Text& text) {
  return text.view();
}
inline std::string_view text_of(const Program& /*program*/, const std::string& text) {
  return text;
}
inline std::string_view text_of(const Program& program, LabelId id) { return program[id].view(); }

inline std::string_view text_of(const Program& program, TextId id) {
  return program[static_cast<LabelId>(id)].view();
}

inline std::string_view text_of(const Program& program, ExternalId id) {
  return program[id].name.view();
}

template <class T>
concept TextField =
    std::same_as<T, Text> || std::same_as<T, std::string> || std::same_as<T, LabelId> ||
    std::same_as<T, TextId> || std::same_as<T, ExternalId>;

template <class T>
concept NodeId = std::same_as<T, ExprId> || std::same_as<T, StmtId> || std::same_as<T, VarId> ||
                 std::same_as<T, BufferId>;

}  // namespace weft::detail
