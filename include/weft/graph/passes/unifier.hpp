// Unification of types and extents, by union-find over type variables, which are called unknowns
// here.
//
// Extents make it differ from the textbook's. Two extents unify if they may be equal at run time,
// so an unknown that is solved with the first may be wrong about the second:
//
//   if (%c) { %a } else { %b }     # Tensor[(3), float32] and Tensor[(?), float32]
//
// The result first takes the extent 3, which need not hold for `%b`. The unifier records that, and
// inference runs again with that extent widened to `?`. The record only grows, and infer_type.ipp
// limits the number of rounds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/extent.hpp>
#include <weft/graph/type.hpp>

namespace weft::graph::detail {

/// For each unknown, by its number, the extents to widen to `?` when it is solved.
using WidenedExtents = std::map<std::size_t, std::set<std::string>>;

/// An unknown takes the first type that it meets, with `?` for the extents that are to be widened.
class Unifier {
 public:
  explicit Unifier(WidenedExtents& widened) : widened_(widened) {}

  /// Widens every symbolic extent in the solutions of the unknowns of `type`.
  void widen_symbols(const Type& type) {
    graph::visit(type, [&](const Type& part) {
      if (part.kind() == TypeKind::unknown) {
        widened_[part.node().number].emplace(all_symbols);
      }
    });
  }

  /// The relations that were waiting on an unknown which has since been solved.
  std::vector<std::size_t> woken;
  /// Extents that must agree, and that `unify` could not yet compare.
  std::vector<std::pair<Extent, Extent>> undecided;

  Type fresh_type() {
    const std::size_t number = add();
    return unknowns_[number].itself = Type({.number = number});
  }
  Extent fresh_extent() { return unknown_extent(add()); }

  /// Substitutes the solutions of all unknowns in `type`.
  Type resolve(const Type& type, int depth = 0) {
    if (!type.node().has_unknowns) {
      return type;
    }
    check_nesting(depth, "a type is");
    if (type.kind() == TypeKind::tensor) {
      return map_extents(type, [&](const Extent& extent) { return resolve(extent); });
    }
    if (type.kind() != TypeKind::unknown) {
      return type.with_children(
          mapped(type.children(), [&](const Type& child) { return resolve(child, depth + 1); }));
    }
    const std::size_t number = find_root(type);
    const Type found = unknowns_[number].value();
    return found.kind() == TypeKind::unknown
               ? found
               : unknowns_[number].type.emplace(resolve(found, depth));
  }

  Extent resolve(const Extent& extent, int depth = 0) {
    check_nesting(depth, "an extent is");
    return extent.substitute([&](const std::string& name) {
      if (!is_unknown_symbol(name)) {
        return Extent::symbol(name);
      }
      std::optional<Extent>& known = unknowns_[number_of(name)].extent;
      return known ? known.emplace(resolve(*known, depth + 1)) : unknown_extent(number_of(name));
    });
  }

  /// Resolves only the outermost unknown, which is enough to show the type's kind.
  Type head(const Type& type) {
    return type.kind() == TypeKind::unknown ? unknowns_[find_root(type)].value() : type;
  }

  /// Extents need only be able to agree. `owner` is the unknown that `wanted` is part of, or 0.
  bool unify(const Type& wanted, const Type& given, std::size_t owner = 0, int depth = 0) {
    const Type a = head(wanted);
    const Type b = head(given);
    if (a.same_as(b)) {
      return true;
    }
    if (a.kind() == TypeKind::unknown || b.kind() == TypeKind::unknown) {
      return a.kind() == TypeKind::unknown ? solve(a, resolve(b)) : solve(b, resolve(a));
    }
    check_nesting(depth, "a type is");
    if (wanted.kind() == TypeKind::unknown) {
      owner = find_root(wanted);
    }
    const TypeNode& left = a.node();
    const TypeNode& right = b.node();
    return left.kind == right.kind && left.kind != TypeKind::parameter && left.name == right.name &&
           left.element_type == right.element_type &&
           std::ranges::equal(left.shape, right.shape,
                              [&](auto& x, auto& y) { return unify(x, y, owner); }) &&
           std::ranges::equal(left.children, right.children,
                              [&](auto& x, auto& y) { return unify(x, y, owner, depth + 1); });
  }

  /// Has `waiter` woken when the first unknown of `resolved` is solved. Requires: it has one.
  void await(const Type& resolved, std::size_t waiter) {
    if (const auto child = std::ranges::find_if(
            resolved.children(), [](const Type& each) { return each.node().has_unknowns; });
        child != resolved.children().end()) {
      await(*child, waiter);
      return;
    }
    std::size_t number = resolved.node().number;
    for (const Extent& extent : resolved.node().shape) {
      for (const std::string& name : extent.symbols()) {
        number = is_unknown_symbol(name) ? number_of(name) : number;
      }
    }
    unknowns_[number].waiters.push_back(waiter);
  }

  /// Makes `?` of each extent that is still unknown.
  void settle_extents() {
    for (; settled_ < unknowns_.size(); ++settled_) {
      if (Unknown& each = unknowns_[settled_]; !each.extent) {
        each.extent = Extent::any();
        wake(settled_);
      }
    }
  }

 private:
  /// It is of a type or of an extent.
  struct Unknown {
    Type value() const { return type.value_or(itself); }

    Type itself;
    std::optional<Type> type;
    std::optional<Extent> extent;
    std::vector<std::size_t> waiters;
  };

  static constexpr const char* all_symbols = "";

  /// The representative of an unknown's class: union-find's `find`, with path compression.
  std::size_t find_root(const Type& unknown) {
    std::vector<std::size_t> path{unknown.node().number};
    while (unknowns_[path.back()].type &&
           unknowns_[path.back()].value().kind() == TypeKind::unknown) {
      path.push_back(unknowns_[path.back()].value().node().number);
    }
    for (std::size_t i = 0; i + 1 < path.size(); ++i) {
      unknowns_[path[i]].type = unknowns_[path.back()].itself;
    }
    return path.back();
  }

  Type with_widening(std::size_t number, const Type& value) {
    if (!widened_.contains(number)) {
      return value;
    }
    if (widened_[number].contains(all_symbols)) {
      widen_symbols(value);
    }
    const std::set<std::string>& to_widen = widened_[number];
    return map_extents(value, [&](const Extent& extent) {
      const bool is_widened = to_widen.contains(to_string(extent)) ||
                              (to_widen.contains(all_symbols) && !extent.constant());
      return is_widened ? Extent::any() : extent;
    });
  }

  std::size_t add() {
    unknowns_.emplace_back();
    return unknowns_.size() - 1;
  }
  static std::size_t number_of(const std::string& symbol) { return std::stoul(symbol.substr(1)); }

  void wake(std::size_t number) {
    std::ranges::copy(std::exchange(unknowns_[number].waiters, {}), std::back_inserter(woken));
  }

  bool solve(const Type& unknown, const Type& value) {
    bool occurs = false;
    if (value.node().has_unknowns) {
      graph::visit(value, [&](const Type& part) { occurs = occurs || part.same_as(unknown); });
    }
    if (!occurs) {
      unknowns_[unknown.node().number].type = with_widening(unknown.node().number, value);
      wake(unknown.node().number);
    }
    return !occurs;
  }

  bool solve(const Extent& unknown, const Extent& value) {
    const std::string name = unknown.symbol_name().value_or("");
    if (!is_unknown_symbol(name) || std::ranges::count(value.symbols(), name) > 0) {
      return false;
    }
    unknowns_[number_of(name)].extent = value;
    wake(number_of(name));
    return true;
  }

  bool unify(const Extent& wanted, const Extent& given, std::size_t owner) {
    const Extent a = resolve(wanted);
    const Extent b = resolve(given);
    if (a == b || solve(a, b) || solve(b, a) || proves_equal(a, b)) {
      return true;
    }
    if (std::ranges::any_of((a - b).symbols(), is_unknown_symbol)) {
      undecided.emplace_back(a, b);
    }
    if (owner != 0 && !a.is_any() && may_be_equal(a, b)) {
      widened_[owner].insert(to_string(a));
    }
    return may_be_equal(a, b);
  }

  WidenedExtents& widened_;
  std::vector<Unknown> unknowns_{1};  ///< They count from 1.
  std::size_t settled_ = 0;
};

}  // namespace weft::graph::detail
