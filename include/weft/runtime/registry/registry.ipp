// The registry of functions, and the calls that kernels make through it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/runtime/registry/function_registry.hpp>
#include <weft/runtime/registry/packed_call.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/registry.hpp>
#include <weft/text/quote.hpp>

namespace weft {
namespace detail {

inline Registry<PackedFunction>& function_registry() {
  static Registry<PackedFunction> registry("function");
  return registry;
}

WEFT_API std::string_view text_in(const DynamicView& view) {
  if (view.type != Type::uint8 || view.extents.size() != 1 || view.extents[0] < 0) {
    throw_error({"a call of one of Weft's own functions has no text where one must be"});
  }
  return {static_cast<const char*>(view.data), static_cast<std::size_t>(view.extents[0])};
}

inline void* only_element(const DynamicView& view) {
  if (!view.extents.empty()) {
    throw_error({"a call of call_packed has a tensor where a number must be"});
  }
  return const_cast<void*>(view.data);
}

inline PackedValue packed_argument(DynamicView view, char letter) {
  if (letter == packed_letter::text) {
    return text_in(view);
  }
  if (letter == packed_letter::number) {
    return with_native_type(view.type, [&](auto number) {
      std::memcpy(static_cast<void*>(&number), only_element(view), sizeof(number));
      return PackedValue(number);
    });
  }
  view.writable = letter == packed_letter::buffer;
  return view;
}

inline void store_result(const PackedValue& result, std::string_view name,
                         const DynamicView& place) {
  with_native_type(place.type, [&]<class T>(T /*type*/) {
    const std::optional<T> number = result.try_as<T>();
    if (!number) {
      throw_error(
          {name, " must return ", describe_parameter<T>(), ", but returns ", to_string(result)});
    }
    std::memcpy(only_element(place), &*number, sizeof(T));
  });
}

WEFT_API void CallRegistered::operator()(const List<DynamicView>& views) const {
  const std::string_view name = text_in(views[0]);
  const std::string_view letters = text_in(views[1]);
  const bool has_result = letters.ends_with(packed_letter::result);
  PackedArgs arguments;
  for (int position = 2; const char letter : letters.substr(0, letters.size() - has_result)) {
    arguments.push_back(packed_argument(views[position++], letter));
  }
  const PackedValue result = get_function(name).call(arguments);
  if (has_result) {
    store_result(result, name, views.back());
  }
}

WEFT_API AnyArgument TakesKernelArguments::argument_of(const PackedValue& value,
                                                       std::string_view name,
                                                       std::size_t position) {
  switch (value.kind()) {
    case PackedKind::boolean:
      return value.as<bool>();
    case PackedKind::integer:
      return value.try_as<std::int64_t>() ? AnyArgument(value.as<std::int64_t>())
                                          : AnyArgument(value.as<std::uint64_t>());
    case PackedKind::real:
      return value.as<double>();
    case PackedKind::view:
      return value.as<DynamicView>();
    default:
      throw_error({name, ": argument ", position, " must be a view or a number, but is ",
                   to_string(value)});
  }
}

}  // namespace detail

WEFT_API std::string PackedValue::describe() const {
  switch (kind()) {
    case PackedKind::boolean:
      return as<bool>() ? "the bool true" : "the bool false";
    case PackedKind::integer:
      return "the integer " + (try_as<std::int64_t>() ? std::to_string(as<std::int64_t>())
                                                      : std::to_string(as<std::uint64_t>()));
    case PackedKind::real:
      return "the real " + detail::shortest_decimal(as<double>());
    case PackedKind::text:
      return "the text " + detail::string_literal(as<std::string_view>());
    case PackedKind::view: {
      const auto& view = std::get<DynamicView>(held_);
      return detail::describe_view(view.type, static_cast<std::size_t>(view.extents.size()),
                                   view.writable ? "" : "read-only ");
    }
    default:
      return kind() == PackedKind::object ? "an object" : "nothing";
  }
}

WEFT_API void register_function(const std::string& name, PackedFunction function,
                                IfTaken if_taken) {
  function.name_ = name;
  detail::function_registry().add(name, std::move(function), if_taken);
}

WEFT_API void register_function(const std::string& name, PackedFunction function) {
  register_function(name, std::move(function), IfTaken::refuse);
}

WEFT_API PackedFunction get_function(std::string_view name) {
  return detail::function_registry().get(name);
}

WEFT_API std::optional<PackedFunction> find_function(std::string_view name) {
  return detail::function_registry().find(name);
}

WEFT_API std::vector<std::string> list_functions() { return detail::function_registry().names(); }

WEFT_API bool unregister_function(std::string_view name) {
  return detail::function_registry().remove(name);
}

}  // namespace weft
