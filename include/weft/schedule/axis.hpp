// Handles to loops, and the ways in which a primitive can be told which loop to act on.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/schedule/state.hpp>
#include <weft/support/name.hpp>

namespace weft {
namespace detail {

class LoopRef;
class StageBase;

struct Parts {
  std::int64_t count;
};

}  // namespace detail

/// A loop of one stage.
class Axis {
 public:
  constexpr Axis() = default;
  friend constexpr bool operator==(Axis, Axis) = default;

 private:
  friend class detail::LoopRef;
  friend class detail::StageBase;

  constexpr explicit Axis(detail::AxisId id) : id_(id) {}

  detail::AxisId id_ = detail::AxisId::none;
};

/// Asks `split` for a number of outer iterations rather than an inner extent.
constexpr detail::Parts nparts(std::int64_t count) { return {count}; }

namespace detail {

/// A reduce axis or a label: it stands for the loop that has its name.
template <class T>
concept NamesLoop = requires(const T& value) {
  { value.loop_name() } -> std::same_as<const Name&>;
};

/// A loop as the argument of a primitive. It notes the place of the call, for errors.
class LoopRef {
 public:
  // NOLINTBEGIN(google-explicit-constructor): this type exists to be converted to.
  constexpr LoopRef(Axis axis, SourceLocation where = SourceLocation::here())
      : id_(axis.id_), where_(where) {}

  template <NamesLoop Named>
  constexpr LoopRef(const Named& named, SourceLocation where = SourceLocation::here())
      : name_(&named.loop_name()), by_name_(true), where_(where) {}
  // NOLINTEND(google-explicit-constructor)

  constexpr SourceLocation where() const { return where_; }

  /// Looks for a name among the loops of `owner`.
  constexpr AxisId resolve(ScheduleState& state, OperationId owner, Primitive primitive,
                           SourceLocation where) const {
    if (!by_name_) {
      return id_;
    }
    Vector<AxisId> matches;
    for (const AxisId loop : state.stage(owner).loops) {
      if (state.axes[loop].name.view() == name_->view()) {
        matches.push_back(loop);
      }
    }
    if (matches.size() == 1) {
      return matches[0];
    }
    Text names;
    for (const AxisId loop : state.stage(owner).loops) {
      names.append({names.empty() ? "" : ", ", state.axes[loop].name});
    }
    state.program.fail({name_of(primitive), "(", name_->view(), "): ", state[owner].name, " has ",
                        matches.empty() ? "no loop" : "several loops", " of that name; its loops ",
                        "are [", names, "]"},
                       where);
    return AxisId::none;
  }

 private:
  AxisId id_ = AxisId::none;
  const Name* name_ = nullptr;
  bool by_name_ = false;
  SourceLocation where_;
};

}  // namespace detail
}  // namespace weft
