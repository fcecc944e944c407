// How a tuner takes over the choices that the rules would make by estimate.
#pragma once

#include <cstdint>

#include <weft/support/text.hpp>
#include <weft/support/vector.hpp>

namespace weft::tune {

/// What a knob decides. Mutations are weighted by this.
enum class KnobKind : std::uint8_t {
  tile,      ///< A size
  location,  ///< Where and whether something is computed or copied
  unroll,
  parallel,
};

}  // namespace weft::tune

namespace weft::detail::automatic {

using tune::KnobKind;

/// The rules use it only at run time.
class Advisor {
 public:
  Advisor() = default;
  Advisor(const Advisor&) = delete;
  Advisor& operator=(const Advisor&) = delete;
  virtual ~Advisor() = default;

  /// One of `options`, of which the first is the rule's own choice.
  virtual std::int64_t choose(const Text& name, KnobKind kind,
                              const Vector<std::int64_t>& options) = 0;

  /// What the dim is at the calls that matter.
  virtual std::int64_t typical_value(const Text& dim) const = 0;
};

}  // namespace weft::detail::automatic
