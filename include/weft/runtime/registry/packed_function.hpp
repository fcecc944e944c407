// `PackedFunction`: a type-erased function that takes and returns `PackedValue`s, like TVM's
// `PackedFunc`.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/abi/argument.hpp>
#include <weft/runtime/registry/packed_value.hpp>
#include <weft/support/if_taken.hpp>

namespace weft {
namespace detail {

template <class T>
concept Packable = std::convertible_to<const T&, PackedValue> || std::copy_constructible<T>;

template <Packable T>
PackedValue pack_value(const T& value) {
  if constexpr (std::convertible_to<const T&, PackedValue>) {
    return value;
  } else {
    return PackedValue::object(value);
  }
}

template <class T>
T unpack_argument(std::string_view function, const PackedArgs& arguments, std::size_t position) {
  if (std::optional<T> value = arguments[position].try_as<T>()) {
    return *std::move(value);
  }
  throw_error({function, ": argument ", position, " must be ", describe_parameter<T>(), ", but is ",
               to_string(arguments[position])});
}

template <class F, class... Arguments>
PackedValue pack_result(F& function, Arguments&&... arguments) {
  if constexpr (std::is_void_v<std::invoke_result_t<F&, Arguments...>>) {
    function(std::forward<Arguments>(arguments)...);
    return {};
  } else {
    return pack_value(function(std::forward<Arguments>(arguments)...));
  }
}

/// The types in which a callable takes its arguments.
template <class... Parameters>
struct Takes {
  template <class F>
  static PackedValue call(F& function, std::string_view name, const PackedArgs& arguments) {
    if (arguments.size() != sizeof...(Parameters)) {
      throw_error(
          {name, " takes ", sizeof...(Parameters), " arguments, but is given ", arguments.size()});
    }
    return [&]<std::size_t... Each>(std::index_sequence<Each...>) {
      // The braces keep them in order, so that the first mistake is the one reported.
      return std::apply(
          [&](Parameters&&... values) { return pack_result(function, std::move(values)...); },
          std::tuple<Parameters...>{unpack_argument<Parameters>(name, arguments, Each)...});
    }(std::index_sequence_for<Parameters...>{});
  }
};

struct TakesList {
  template <class F>
  static PackedValue call(F& function, std::string_view /*name*/, const PackedArgs& arguments) {
    return pack_result(function, arguments);
  }
};

template <>
struct Takes<PackedArgs> : TakesList {};

/// For a `RuntimeKernel`, which makes its own checks.
struct TakesKernelArguments {
  template <class F>
  static PackedValue call(F& kernel, std::string_view name, const PackedArgs& arguments) {
    std::vector<AnyArgument> list;
    for (const PackedValue& each : arguments) {
      list.push_back(argument_of(each, name, list.size()));
    }
    kernel.call(list);
    return {};
  }

 private:
  static AnyArgument argument_of(const PackedValue& value, std::string_view name,
                                 std::size_t position);
};

template <class F>
concept CompiledKernel = requires {
  { F::parameter_infos[0] } -> std::convertible_to<ParameterInfo>;
};

template <CompiledKernel K, std::size_t Position>
auto kernel_parameter() {
  constexpr ParameterInfo parameter = K::parameter_infos[Position];
  using T = Native<parameter.type>;
  if constexpr (parameter.is_tensor()) {
    return View<std::conditional_t<is_written(parameter.kind), T, const T>, parameter.rank>{};
  } else {
    return T{};
  }
}

template <CompiledKernel K>
auto calling_of_kernel(const K& /*kernel*/) {
  return []<std::size_t... Each>(std::index_sequence<Each...>) {
    return Takes<decltype(kernel_parameter<K, Each>())...>{};
  }(std::make_index_sequence<K::parameter_infos.size()>{});
}

template <class Result, class... Parameters>
Takes<std::remove_cvref_t<Parameters>...> calling_of(const std::function<Result(Parameters...)>&);

template <class F>
concept ListKernel = requires(const F& kernel, std::vector<AnyArgument> list) {
  kernel.parameters();
  kernel.call(list);
};

template <class F>
concept OneSignature = requires(F& function) { detail::calling_of(std::function(function)); };

/// Copyability is tested last. Testing it first could recurse into this concept, through the
/// converting constructor of `PackedFunction`.
template <class F>
concept Erasable = (CompiledKernel<F> || ListKernel<F> || OneSignature<F> ||
                    std::invocable<F&, const PackedArgs&>) &&
                   std::copy_constructible<F>;

template <Erasable F>
F not_null(F function) {
  if constexpr (std::is_pointer_v<F> || requires { function.target_type(); }) {
    if (!function) {
      throw_error({"a PackedFunction cannot be made from a null pointer or an empty function"});
    }
  }
  return function;
}

template <Erasable F>
PackedValue call_erased(F& function, std::string_view name, const PackedArgs& arguments) {
  if constexpr (CompiledKernel<F>) {
    return decltype(calling_of_kernel(function))::call(function, name, arguments);
  } else if constexpr (ListKernel<F>) {
    return TakesKernelArguments::call(function, name, arguments);
  } else if constexpr (OneSignature<F>) {
    return decltype(calling_of(std::function(function)))::call(function, name, arguments);
  } else {
    return TakesList::call(function, name, arguments);
  }
}

}  // namespace detail

/// Copies share one callable.
class PackedFunction {
 public:
  /// From a kernel, a callable with one signature, or one that takes a `const PackedArgs&`.
  template <class F>
    requires(!std::same_as<F, PackedFunction> && detail::Erasable<F>)
  PackedFunction(F function)  // NOLINT(google-explicit-constructor): as `std::function` converts.
      : invoke_(std::make_shared<const Invoke>(
            [function = detail::not_null(std::move(function))](
                std::string_view name, const PackedArgs& arguments) mutable {
              return detail::call_erased(function, name, arguments);
            })) {}

  /// Throws `Error` if the arguments are not what it takes.
  PackedValue call(const PackedArgs& arguments) const { return (*invoke_)(name_, arguments); }

  template <detail::Packable... Arguments>
  PackedValue operator()(const Arguments&... arguments) const {
    return call(PackedArgs{detail::pack_value(arguments)...});
  }

 private:
  using Invoke = std::function<PackedValue(std::string_view name, const PackedArgs&)>;

  friend void register_function(const std::string& name, PackedFunction function, IfTaken if_taken);

  std::shared_ptr<const Invoke> invoke_;
  std::string name_ = "the function";  ///< For errors
};

}  // namespace weft
