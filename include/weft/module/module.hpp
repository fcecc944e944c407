// Lowered functions, and modules that hold them by name.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weft/ir/adapters.hpp>
#include <weft/ir/function.hpp>
#include <weft/module/nodes.hpp>
#include <weft/target/target.hpp>

namespace weft {
namespace ir {

using Attribute = std::variant<bool, std::int64_t, double, std::string>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

}  // namespace ir

namespace detail {

struct LoweredFunction {
  SharedProgram program;
  Function code;
  std::string name;
  Target target;
  ir::Attributes attributes{};
  std::uint64_t passes_run = UINT64_MAX;  ///< A bit for each row of `lowering_passes` that has run
  bool is_edited = false;                 ///< By `with_body`, since the last pass ran
};

}  // namespace detail

namespace ir {

struct Parameter {
  std::string name;
  ParameterKind kind;
  DataType type;
  std::optional<Buffer> buffer;  ///< For a tensor
  std::optional<Var> var;        ///< For a value
  std::int64_t alignment = 1;    ///< Of a view's pointer, in bytes
  std::int64_t offset = 0;       ///< From that pointer to the first element, in elements
};

/// An immutable value, cheap to copy. It shares its nodes with the functions derived from it, and
/// any thread may read or build those.
class Function {
 public:
  const std::string& name() const& { return impl_->name; }
  std::string name() && { return impl_->name; }

  const Target& target() const& { return impl_->target; }
  Target target() && { return impl_->target; }

  /// Notes for passes and tools. They are saved, printed and compared, and change no result.
  const Attributes& attributes() const& { return impl_->attributes; }
  Attributes attributes() && { return impl_->attributes; }

  std::vector<Parameter> parameters() const;

  /// The dims that the call solves from the extents of its arguments.
  std::vector<Var> dims() const;

  /// The tensors among the parameters, then all scratch.
  std::vector<Buffer> buffers() const;

  Stmt body() const;

  /// The names of the external functions that it calls.
  std::vector<std::string> externals() const;

  [[nodiscard]] Function with_name(std::string name) const;
  [[nodiscard]] Function with_attribute(const std::string& key, Attribute value) const;
  [[nodiscard]] Function with_body(const Stmt& body) const;

  /// A clone in which the external function `name` is a copy of `callable`. That gets the arguments
  /// of each call, a number as a view of rank 0.
  template <class F>
    requires std::copy_constructible<std::decay_t<F>> &&
             std::invocable<const F&, const List<DynamicView>&>
  [[nodiscard]] Function with_external(std::string_view name, const F& callable) const {
    return with_callable(name,
                         detail::Callable::of<detail::DynamicAdapter, std::decay_t<F>>(callable));
  }

  /// An equal function that shares nothing with this one.
  [[nodiscard]] Function clone() const;

  /// A new variable, for a loop or a let in a new body.
  Var make_var(std::string_view name, DataType type = DataType::index) const;

 private:
  friend struct detail::HandleAccess;
  explicit Function(detail::LoweredFunction impl)
      : impl_(std::make_shared<const detail::LoweredFunction>(std::move(impl))) {}

  Function with_callable(std::string_view name, const detail::Callable& callable) const;

  std::shared_ptr<const detail::LoweredFunction> impl_;
};

}  // namespace ir

/// Functions with different names, in the order in which they were added.
class Module {
 public:
  Module() = default;
  Module(const ir::Function& function);  // NOLINT(google-explicit-constructor)

  /// Adds a function, or all those of another module. If a name is taken, throws and adds none.
  Module& add(const Module& more) &;
  Module add(const Module& more) && { return std::move(add(more)); }

  /// Puts `function` in the place of the one that has its name.
  Module& replace(const ir::Function& function) &;
  Module replace(const ir::Function& function) && { return std::move(replace(function)); }

  bool contains(std::string_view name) const;

  // A module that has a name keeps its functions alive. They come back const, so that their
  // accessors give references, as in `module["f"].attributes().at(key)`.
  // NOLINTBEGIN(readability-const-return-type)

  /// Throws if there is none of that name.
  const ir::Function operator[](std::string_view name) const& {
    return functions_[position_of(name)];
  }
  ir::Function operator[](std::string_view name) const&& { return (*this)[name]; }

  /// The function of a module that has just one.
  const ir::Function only() const& { return functions_[only_position()]; }
  ir::Function only() const&& { return only(); }
  // NOLINTEND(readability-const-return-type)

  std::size_t size() const { return functions_.size(); }
  auto begin() const& { return functions_.begin(); }
  auto end() const& { return functions_.end(); }
  void begin() const&& = delete;
  void end() const&& = delete;

 private:
  std::size_t position_of(std::string_view name) const;
  std::size_t only_position() const;

  std::vector<ir::Function> functions_;
};

}  // namespace weft
