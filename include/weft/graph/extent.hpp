// The extents of tensor types: numbers, symbols, arithmetic on those, and `?`.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/support.hpp>

namespace weft::graph {
namespace detail {
struct ExtentNode;
}

/// Immutable, and kept as a sum of products, so that `n + n == 2 * n`. Arithmetic with `any()`
/// gives `any()`. So does a formula with more than 1,024 symbols and functions, or with functions
/// nested more than 256 deep.
class Extent {
 public:
  Extent() = default;
  template <std::integral N>
  Extent(N number)  // NOLINT(google-explicit-constructor): 3 is an extent.
      : constant_(static_cast<std::int64_t>(number)) {}

  static Extent symbol(const std::string& name);
  /// `?`: an extent that is known only at run time.
  static Extent any();

  bool is_any() const { return is_any_; }
  std::optional<std::int64_t> constant() const {
    return is_any_ || node_ ? std::nullopt : std::optional(constant_);
  }
  /// The name, if the extent is one symbol and nothing else.
  std::optional<std::string> symbol_name() const;
  /// The names of its symbols, perhaps with repeats.
  std::vector<std::string> symbols() const;

  /// With each symbol replaced by what `value` gives for its name.
  Extent substitute(const std::function<Extent(const std::string&)>& value) const;

  /// Whether they are the same formula.
  friend bool operator==(const Extent& a, const Extent& b);

 private:
  friend struct detail::ExtentNode;

  std::int64_t constant_ = 0;
  std::shared_ptr<const detail::ExtentNode> node_;
  bool is_any_ = false;
};

using Shape = std::vector<Extent>;

bool operator==(const Extent& a, const Extent& b);
Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
/// Rounds down. By zero it gives 0.
Extent floordiv(const Extent& a, const Extent& b);
Extent max(const Extent& a, const Extent& b);
Extent min(const Extent& a, const Extent& b);
/// The result of broadcasting the two, by NumPy's rule. Throws `Error` if they are incompatible.
Extent broadcast(const Extent& a, const Extent& b);

/// False only if they differ whatever their symbols are.
bool may_be_equal(const Extent& a, const Extent& b);

std::string to_string(const Extent& extent);

namespace detail {

/// A unification variable of type inference. It is a symbol, with a name that users cannot give.
Extent unknown_extent(std::size_t number);
inline bool is_unknown_symbol(const std::string& name) { return name.starts_with('?'); }

/// Whether they have one value for all symbols from 0 up, even as different formulas. False means
/// only that no proof was found, and there is none for `?`.
bool proves_equal(const Extent& a, const Extent& b);

/// Symbols that `values` lacks are left as they are.
Extent substitute(const Extent& extent, const std::map<std::string, Extent>& values);

}  // namespace detail

}  // namespace weft::graph
