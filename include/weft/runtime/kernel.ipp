// The call of a `RuntimeKernel`: converts and checks the arguments, finds a workspace, and runs the
// back end.
#pragma once

#include <vector>

#include <weft/abi/check_arguments.hpp>
#include <weft/runtime/arithmetic.hpp>
#include <weft/runtime/kernel.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

WEFT_API bool store_number(const ParameterInfo& parameter, Literal number, ScalarBytes& into) {
  const Type held = parameter.type == Type::boolean ? Type::int32 : parameter.type;
  store_bits(parameter.type, &into, number.as(held).bits);
  return is_float(held) || fits(number, parameter);
}

/// Converts argument `i` for the checks of abi/, and into a C tensor for the back end.
inline void convert_argument(const ParameterInfo& parameter, const CallSpace& space,
                             std::size_t i) {
  const Passed& passed = space.passed[i];
  Argument& argument = space.arguments[i];
  const void* data = &space.scalars[i];
  if (passed.view.is_view) {
    argument = passed.view;
    if (passed.is_whole_range && parameter.rank == 0) {
      argument.rank = 0;
    }
    skip_offset(parameter, argument);
    data = argument.data;
  } else {
    argument = {.fits = store_number(parameter, passed.number, space.scalars[i])};
  }
  space.tensors[i] = {const_cast<void*>(data), c::code_of(parameter.type), argument.rank,
                      argument.extents, argument.strides};
}

inline void check_count(std::span<const ParameterInfo> parameters, std::size_t count) {
  if (count != parameters.size()) {
    Text names;
    for (const ParameterInfo& parameter : parameters) {
      names.append({names.empty() ? "" : ", ", parameter.name});
    }
    throw_error({"the call has ", count, " arguments, but the kernel takes ", parameters.size(),
                 "; pass one for each of [", names, "], in that order"});
  }
}

}  // namespace weft::detail

namespace weft {

WEFT_API const detail::Backend& RuntimeKernel::backend() const {
  if (!backend_) {
    detail::throw_error({"the RuntimeKernel is empty; assign it a kernel, as from jit(plan)"});
  }
  return *backend_;
}

WEFT_API std::vector<KernelParameter> RuntimeKernel::parameters() const {
  std::vector<KernelParameter> list;
  for (const detail::ParameterInfo& each : backend().parameters()) {
    list.push_back({std::string(each.name), each.kind, each.type, each.rank});
  }
  return list;
}

WEFT_API void RuntimeKernel::call(const std::vector<AnyArgument>& arguments) const {
  constexpr std::size_t room = 16;
  detail::DirectArguments<room, true> direct;
  const detail::ParameterInfo* expected = parameters_for(arguments.size());
  bool is_direct = expected != nullptr && arguments.size() <= room;
  for (const AnyArgument& argument : arguments) {
    is_direct = is_direct && direct.add(expected, argument.passed());
  }
  if (is_direct && direct.are_apart(expected, workspace_.value_or(Workspace{}))) {
    run_direct(Mode::checked, direct.tensors());
  } else {
    invoke_list(Mode::checked, arguments);
  }
}

WEFT_API std::size_t RuntimeKernel::invoke_list(Mode mode,
                                                const std::vector<AnyArgument>& list) const {
  std::vector<detail::Passed> passed;
  passed.reserve(list.size());
  for (const AnyArgument& argument : list) {
    passed.push_back(argument.passed());
  }
  std::vector<detail::Argument> arguments(list.size());
  std::vector<detail::Footprint> footprints(list.size());
  std::vector<detail::ScalarBytes> scalars(list.size());
  std::vector<detail::c::Tensor> tensors(list.size());
  return invoke(mode, {list.size(), passed.data(), arguments.data(), footprints.data(),
                       scalars.data(), tensors.data()});
}

WEFT_API std::size_t RuntimeKernel::invoke(Mode mode, const detail::CallSpace& space) const {
  using namespace detail;
  const std::span<const ParameterInfo> expected = backend().parameters();
  const auto count = static_cast<int>(space.count);
  check_count(expected, space.count);
  for (std::size_t i = 0; i < space.count; ++i) {
    convert_argument(expected[i], space, i);
  }
  if (mode != Mode::unchecked) {
    check_shapes(expected.data(), space.arguments, count);
  }
  const ScratchNeeds needs = backend_->measure(space.tensors);
  const std::size_t bytes = needs.total(workspace_tasks());
  if (mode == Mode::checked) {
    const Workspace used = workspace_ ? check_workspace(*workspace_, bytes) : Workspace{};
    check_memory(expected.data(), space.arguments, space.footprints, count, used);
    if (!backend_->assumes_no_aliasing()) {
      check_apart(expected.data(), space.arguments, space.footprints, count);
    }
  }
  if (mode != Mode::size_only) {
    run(space.tensors, needs);
  }
  return bytes;
}

WEFT_API void RuntimeKernel::run_direct(Mode mode, const detail::c::Tensor* tensors) const {
  const detail::ScratchNeeds needs = backend_->measure(tensors);
  if (workspace_ && mode == Mode::checked) {
    detail::check_workspace(*workspace_, needs.total(workspace_tasks()));
  }
  run(tensors, needs);
}

WEFT_API void RuntimeKernel::run(const detail::c::Tensor* tensors,
                                 const detail::ScratchNeeds& needs) const {
  const void* executor = executor_.object.get();
  std::int64_t tasks = is_parallel_ ? executor_.wanted_tasks(executor) : 1;
  if (workspace_ && needs.task_bytes > 0) {
    tasks = detail::lesser(tasks, workspace_tasks());
  }
  const detail::CallScratch scratch(needs, tasks, workspace_ ? &*workspace_ : nullptr);
  backend_->run(
      tensors, scratch.start(),
      {executor_.execute, executor, tasks, scratch.start() + needs.shared_bytes, needs.task_bytes});
}

}  // namespace weft
