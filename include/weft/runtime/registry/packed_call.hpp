// `call_packed` in imperative code: a statement that calls a registered function by name as the
// kernel runs.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <weft/ir/adapters.hpp>
#include <weft/runtime/registry/function_registry.hpp>
#include <weft/te/opaque.hpp>

namespace weft {
namespace detail {

/// An external function takes only views. So a packed call passes the function's name, a signature
/// with one of these letters for each argument, and then the arguments.
namespace packed_letter {

inline constexpr char number = 'n';
inline constexpr char text = 't';
inline constexpr char input = 'i';
inline constexpr char buffer = 'b';
inline constexpr char result = 'r';

}  // namespace packed_letter

/// Throws unless the view is of text.
std::string_view text_in(const DynamicView& view);

/// The external function behind every packed call. It checks its arguments, since the call may have
/// been loaded from a file.
struct CallRegistered {
  void operator()(const List<DynamicView>& views) const;
};

template <class T>
concept KernelSideArgument =
    std::convertible_to<const T&, std::string_view> || std::convertible_to<const T&, te::Value> ||
    std::same_as<T, te::Tensor> || std::same_as<T, te::Buffer>;

class PackedCall {
 public:
  constexpr explicit PackedCall(te::Loops& loops)
      : graph_(loops.graph_), program_(graph_.program), list_(loops.list_) {}

  template <KernelSideArgument T>
  constexpr void add(const T& argument) {
    if constexpr (std::convertible_to<const T&, std::string_view>) {
      add(packed_letter::text, program_.text(argument));
    } else if constexpr (std::same_as<T, te::Tensor>) {
      add(packed_letter::input, whole_view(program_, buffer_of(graph_, argument), StmtFlag::plain));
    } else if constexpr (std::same_as<T, te::Buffer>) {
      add(packed_letter::buffer, whole_view(program_, own(argument), StmtFlag::updates));
    } else {
      add(packed_letter::number, program_.statement(StmtKind::argument, ExprId::none,
                                                    Untyped::expr(graph_, te::Value(argument))));
    }
  }

  constexpr void add_result(const te::Buffer& result) {
    add(packed_letter::result, whole_view(program_, own(result), StmtFlag::writes));
  }

  constexpr void finish(std::string_view name) {
    arguments_.insert(0, program_.text(letters_.view()));
    arguments_.insert(0, program_.text(name));
    const Callable function = Callable::of<DynamicAdapter>(CallRegistered{});
    list_.call(program_.add_external({{packed_external}, function}), arguments_);
  }

 private:
  constexpr BufferId own(const te::Buffer& buffer) const {
    if (&buffer.graph() != &graph_) {
      report(graph_, {"a buffer is from another plan; make it in the plan that uses it"});
      return BufferId::none;
    }
    return buffer.id_;
  }

  constexpr void add(char letter, StmtId argument) {
    letters_.append({std::string_view(&letter, 1)});
    arguments_.push_back(argument);
  }

  Graph& graph_;
  Program& program_;
  StatementList& list_;
  Text letters_;
  Vector<StmtId> arguments_;
};

}  // namespace detail

/// Adds a statement that calls the function which has that name when it runs. Arguments are values,
/// texts, tensors to read, and buffers to read and write. With a `Result`, gives what it returns.
template <class Result = void, detail::KernelSideArgument... Arguments>
  requires std::is_void_v<Result> || Element<Result>
constexpr auto call_packed(te::Loops& loops, std::string_view name, const Arguments&... arguments) {
  detail::PackedCall call(loops);
  (call.add(arguments), ...);
  if constexpr (std::is_void_v<Result>) {
    call.finish(name);
  } else {
    const te::Buffer result = loops.local("result", data_type<Result>);
    call.add_result(result);
    call.finish(name);
    return result();
  }
}

}  // namespace weft
