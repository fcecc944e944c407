// Unknown types and extents, what they have been found to be, and who waits for them.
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

/// For unknowns, by number, the extents that proved untrue of some value that the unknown types.
using Doubts = std::map<std::size_t, std::set<std::string>>;

/// An unknown takes the first type that it meets, but with `?` for the extents that are in doubt.
/// Inference runs again whenever it has found more of those.
class Unifier {
 public:
  explicit Unifier(Doubts& doubts) : doubts_(doubts) {}

  /// Puts all symbols in doubt, for the unknowns of `type`.
  void doubt_symbols(const Type& type) {
    graph::visit(type, [&](const Type& part) {
      if (part.kind() == TypeKind::unknown) {
        doubts_[part.node().number].emplace(all_symbols);
      }
    });
  }

  /// The waiters whose unknowns have been solved.
  std::vector<std::size_t> woken;
  /// Extents that must agree, and that `unify` could not yet compare.
  std::vector<std::pair<Extent, Extent>> undecided;

  Type fresh_type() {
    const std::size_t number = add();
    return unknowns_[number].itself = Type({.number = number});
  }
  Extent fresh_extent() { return unknown_extent(add()); }

  /// With all that is known put in.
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
    const std::size_t number = last_link(type);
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

  /// Resolved only so far that its kind shows.
  Type head(const Type& type) {
    return type.kind() == TypeKind::unknown ? unknowns_[last_link(type)].value() : type;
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
    owner = wanted.kind() == TypeKind::unknown ? last_link(wanted) : owner;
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

  /// Follows the unknowns that are solved as other unknowns, and shortens the way for next time.
  std::size_t last_link(const Type& unknown) {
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

  Type without_doubts(std::size_t number, const Type& value) {
    if (!doubts_.contains(number)) {
      return value;
    }
    if (doubts_[number].contains(all_symbols)) {
      doubt_symbols(value);
    }
    const std::set<std::string>& doubted = doubts_[number];
    return map_extents(value, [&](const Extent& extent) {
      const bool is_doubted = doubted.contains(to_string(extent)) ||
                              (doubted.contains(all_symbols) && !extent.constant());
      return is_doubted ? Extent::any() : extent;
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
      unknowns_[unknown.node().number].type = without_doubts(unknown.node().number, value);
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
      doubts_[owner].insert(to_string(a));
    }
    return may_be_equal(a, b);
  }

  Doubts& doubts_;
  std::vector<Unknown> unknowns_{1};  ///< They count from 1.
  std::size_t settled_ = 0;
};

}  // namespace weft::graph::detail
