// Implements `ir::Function` and `Module`: their accessors, the `with_` methods that derive one
// function from another, and lookup by name.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/lower/optimize/bind_shared.hpp>
#include <weft/module/externals.hpp>
#include <weft/module/handles.hpp>
#include <weft/module/module.hpp>
#include <weft/support/compiler.hpp>

namespace weft {
namespace ir {

WEFT_API std::vector<Parameter> Function::parameters() const {
  const detail::Handles handles(impl_->program);
  std::vector<Parameter> list;
  for (const detail::Parameter& each : impl_->code.parameters) {
    list.push_back(
        {std::string(each.name.view()), each.kind, each.type, {}, {}, each.alignment, each.offset});
    if (detail::is_tensor(each.kind)) {
      list.back().buffer = handles.wrap(each.buffer);
    } else {
      list.back().var = handles.wrap(each.var);
    }
  }
  return list;
}

WEFT_API std::vector<Var> Function::dims() const {
  detail::Vector<detail::VarId> vars;
  for (const detail::Binding& binding : impl_->code.bindings) {
    vars.push_back(binding.var);
  }
  return detail::Handles(impl_->program).wrap_all(vars);
}

WEFT_API std::vector<Buffer> Function::buffers() const {
  detail::Vector<detail::BufferId> ids;
  for (const detail::Parameter& each : impl_->code.parameters) {
    if (detail::is_tensor(each.kind)) {
      ids.push_back(each.buffer);
    }
  }
  ids.append(scratch_buffers(*impl_->program.lock(), impl_->code.body));
  return detail::Handles(impl_->program).wrap_all(ids);
}

WEFT_API Stmt Function::body() const {
  return detail::Handles(impl_->program).wrap(impl_->code.body);
}

WEFT_API std::vector<std::string> Function::externals() const {
  std::vector<std::string> names;
  const detail::LockedProgram program = impl_->program.lock();
  for (const detail::ExternalId id : called_externals(*program, impl_->code.body)) {
    const std::string_view name = (*program)[id].name.view();
    if (std::ranges::find(names, name) == names.end()) {
      names.emplace_back(name);
    }
  }
  return names;
}

WEFT_API Function Function::with_callable(std::string_view name,
                                          const detail::Callable& callable) const {
  Function copy = clone();
  const detail::Handles handles(copy.impl_->program);
  detail::Program& program = handles.program();
  bool is_found = false;
  for (const detail::ExternalId id : called_externals(program, impl_->code.body)) {
    if (program[id].name.view() == name) {
      program.bind_external(id, callable);
      is_found = true;
    }
  }
  if (!is_found) {
    detail::throw_error({"with_external: function ", impl_->name, " calls nothing named ", name,
                         "; externals() lists what it calls"});
  }
  return copy;
}

WEFT_API Function Function::with_name(std::string name) const {
  detail::LoweredFunction changed = *impl_;
  changed.name = std::move(name);
  return Function(std::move(changed));
}

WEFT_API Function Function::with_attribute(const std::string& key, Attribute value) const {
  detail::LoweredFunction changed = *impl_;
  changed.attributes.insert_or_assign(key, std::move(value));
  return Function(std::move(changed));
}

/// Back ends walk expressions as trees. So in a finished function, the shared nodes of new
/// expressions are bound to lets here, as the `bind_shared` pass did for the old ones.
WEFT_API Function Function::with_body(const Stmt& body) const {
  if (impl_->code.form == detail::Form::tensors) {
    detail::throw_error({"with_body: function ", impl_->name, " is from before phase 0 of ",
                         "lowering, and can only be looked at; add a pass at a phase"});
  }
  const detail::Handles handles(impl_->program);
  detail::Program& program = handles.program();
  detail::LoweredFunction changed = *impl_;
  changed.code.body = handles.unwrap(body);
  if (changed.code.form != detail::Form::finished) {
    changed.is_edited = changed.is_edited || changed.code.body != impl_->code.body;
    return Function(std::move(changed));
  }
  detail::IdMap<detail::ExprId, bool> is_old;
  for_each_stmt(program, impl_->code.body, [&](const detail::StmtNode& node) {
    for (const detail::ExprId root : {node.operand, node.target}) {
      if (root != detail::ExprId::none) {
        is_old.set(root, true);
      }
    }
  });
  changed.code.body = bind_shared(program, changed.code.body,
                                  [&](detail::ExprId root) { return is_old.get(root); });
  return Function(std::move(changed));
}

WEFT_API Function Function::clone() const {
  detail::LoweredFunction copy = *impl_;
  copy.program = detail::SharedProgram(impl_->program.copy());
  return Function(std::move(copy));
}

WEFT_API Var Function::make_var(std::string_view name, DataType type) const {
  detail::check_data_type(type);
  const detail::Handles handles(impl_->program);
  return handles.wrap(handles.program().add_var({.name = {name}, .type = type}));
}

}  // namespace ir

WEFT_API Module::Module(const ir::Function& function) : functions_{function} {}

WEFT_API Module& Module::add(const Module& more) & {
  for (const ir::Function& function : more) {
    if (contains(function.name())) {
      detail::throw_error({"the module already has a function named ", function.name(),
                           "; give each its own name, as in lower(plan, name)"});
    }
  }
  functions_.insert(functions_.end(), more.begin(), more.end());
  return *this;
}

WEFT_API Module& Module::replace(const ir::Function& function) & {
  functions_[position_of(function.name())] = function;
  return *this;
}

WEFT_API bool Module::contains(std::string_view name) const {
  return std::ranges::any_of(functions_,
                             [&](const ir::Function& each) { return each.name() == name; });
}

WEFT_API std::size_t Module::only_position() const {
  if (size() != 1) {
    detail::throw_error({"the module has ", size(), " functions; choose one with module[name]"});
  }
  return 0;
}

WEFT_API std::size_t Module::position_of(std::string_view name) const {
  detail::Text names;
  for (std::size_t i = 0; i < size(); ++i) {
    if (functions_[i].name() == name) {
      return i;
    }
    names.append({i == 0 ? "" : ", ", functions_[i].name()});
  }
  detail::throw_error({"the module has no function named ", name, "; it has [", names, "]"});
}

}  // namespace weft
