// What the graph layer knows of an operator. Its type comes from its definition.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/expr.hpp>
#include <weft/support/registry.hpp>

namespace weft {
namespace te {
class Tensor;
}

namespace graph {
struct Backward;
}

namespace graph::detail {

/// How an operator's result depends on its arguments, which decides what it is fused with. TVM
/// calls this the operator's pattern.
enum class Fusion : std::uint8_t {
  pointwise,  ///< Elementwise, perhaps with broadcasting
  view,       ///< A reshape of its first argument
  injective,  ///< Each element reads a few elements, at any indices.
  reduction,
  contraction,  ///< A matrix product or a convolution
  barrier,      ///< The identity, which is fused with nothing
  opaque,       ///< It has no definition, and is in no kernel.
};

/// The declaration of an attribute: its name, its kind and its default.
struct Setting {
  std::string name;
  AttributeKind kind;  ///< A list is of integers, or of lists of them. `none` admits anything.
  Attribute usual{};
  /// The default of Relay's text, where that is not the one of Relay's Python and of `op`.
  Attribute usual_in_relay{};

  /// Whether text must spell it out.
  bool is_ambiguous() const { return usual_in_relay.kind() != AttributeKind::none; }

  /// Converts a value to the canonical form of this kind. `None` stands for the default.
  Attribute settle(const Attribute& given) const {
    if (given.kind() == AttributeKind::none) {
      return usual;
    }
    switch (kind) {
      case AttributeKind::boolean:
        return given.boolean();
      case AttributeKind::integer:
        return given.integer();
      case AttributeKind::real:
        // A double would round a large integer.
        return given.kind() == AttributeKind::integer && std::abs(given.real()) >= 0x1p53
                   ? given
                   : Attribute(given.real());
      case AttributeKind::text:
        return given.text();
      case AttributeKind::list:
        return given.kind() == AttributeKind::list ? given : Attribute(given.integers());
      default:
        return given;
    }
  }
};

class Use;

struct Operator {
  std::string name;
  std::size_t arity;
  Fusion fusion;
  /// The result, or the fields of the tuple that it is.
  std::function<std::vector<te::Tensor>(const Use&)> define;
  std::vector<Setting> settings{};
  bool takes_tuple = false;
  bool gives_tuple = false;

  /// Set for a family of operators under one name. It makes the operator for a call, from the
  /// call's attributes and its number of arguments.
  std::function<Operator(const Attributes&, std::size_t)> specialize{};
  std::string label{};  ///< What errors and patterns call it, if not by its name

  // Of a custom operator, which may lack `define`.
  const void* implementation = nullptr;  ///< Tells apart two declarations of one name
  std::function<std::vector<Type>(const std::vector<Type>&,
                                  const std::vector<std::optional<Shape>>& contents)>
      infer{};
  std::function<void(const std::vector<DynamicView>&)> run{};
  std::function<std::vector<Expr>(const Backward&)> gradient{};
  std::function<Operator(bool is_flat, std::size_t arguments)> in_form{};

  const std::string& users_name() const { return label.empty() ? name : label; }

  const Setting& setting(std::string_view wanted) const {
    const auto found = std::ranges::find(settings, wanted, &Setting::name);
    if (found == settings.end()) {
      const auto names = mapped(settings, std::mem_fn(&Setting::name));
      throw_error({name, " has no attribute ", wanted, "; it has ",
                   names.empty() ? "none" : comma_separated(names)});
    }
    return *found;
  }

  /// Checks and normalizes the attributes, and drops those that equal their defaults.
  Attributes settle(const Attributes& given) const {
    Attributes kept;
    for (const auto& [key, value] : given) {
      const Setting& known = setting(key);
      try {
        if (const Attribute settled = known.settle(value); settled != known.usual) {
          kept.emplace(key, settled);
        }
      } catch (const Error& error) {
        throw_error({"the attribute ", key, " of ", name, ": ", error.what()});
      }
    }
    return kept;
  }
};

std::vector<Operator> facade_operators();
Operator gradient_family();

weft::detail::Registry<std::shared_ptr<const Operator>>& operator_registry();

}  // namespace graph::detail
}  // namespace weft
