// Whether strided views share memory. Blocks of one array that interleave without touching do not.
#pragma once

#include <cstdint>

#include <weft/abi/argument.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

/// The bytes of a view, as offsets from its data pointer: from `low` to `high`, both included.
struct Footprint {
  bool empty = false;
  bool overflows = false;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// Requires: no extent is negative.
inline Footprint footprint_of(const Argument& view) {
  // This leaves room to add footprints and addresses together.
  constexpr std::int64_t largest = std::int64_t{1} << 59;
  const std::int64_t element = size_of(view.type);
  Footprint footprint{.high = element - 1};
  for (int i = 0; i < view.rank; ++i) {
    if (view.extents[i] == 0) {
      return {.empty = true};
    }
    const std::int64_t reach = saturating_mul(view.strides[i], (view.extents[i] - 1) * element);
    if (reach > largest - footprint.high || reach < -largest - footprint.low) {
      footprint.overflows = true;
    } else {
      (reach < 0 ? footprint.low : footprint.high) += reach;
    }
  }
  return footprint;
}

/// Decides whether `Σ step·x = total` has a solution with each `x` from 0 to its `most`. That is
/// hard in general but easy for the views that people make. When in doubt, the answer is yes.
/// Most calls never ask, and as cold code it takes each user's compiler less time.
class StepEquation {
 public:
  /// Requires: `most` >= 0.
  WEFT_COLD void add(std::int64_t step, std::int64_t most) {
    if (step == 0 || most == 0) {
      return;
    }
    if (count_ == capacity) {
      budget_ = 0;
      return;
    }
    step = step < 0 ? -step : step;
    int position = count_++;
    for (; position > 0 && terms_[position - 1].step > step; --position) {
      terms_[position] = terms_[position - 1];
    }
    terms_[position] = {step, most, 0};
  }

  WEFT_COLD void add_view(const Argument& view) {
    const std::int64_t element = size_of(view.type);
    add(1, element - 1);
    for (int i = 0; i < view.rank; ++i) {
      add(view.extents[i] == 1 ? 0 : view.strides[i] * element, view.extents[i] - 1);
    }
  }

  WEFT_COLD bool solvable(std::int64_t total) {
    merge_terms();
    return search(count_ - 1, total);
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t most;
    std::int64_t reach_below;  ///< The greatest sum of the terms with smaller steps
  };

  /// A term joins the one before it if together they reach every multiple of that one's step.
  void merge_terms() {
    int kept = 0;
    std::int64_t reach = 0;
    for (int i = 0; i < count_; ++i) {
      const Term term = terms_[i];
      Term* last = kept > 0 ? &terms_[kept - 1] : nullptr;
      if (last != nullptr && term.step % last->step == 0 &&
          term.step / last->step <= last->most + 1) {
        last->most += term.most * (term.step / last->step);
      } else {
        terms_[kept++] = {term.step, term.most, reach};
      }
      reach += term.step * term.most;
    }
    count_ = kept;
  }

  WEFT_COLD bool search(int position, std::int64_t total) {
    if (position < 0 || budget_ <= 0) {
      return total == 0 || budget_ <= 0;
    }
    const Term& term = terms_[position];
    const std::int64_t first = greater(0, -floor_div(term.reach_below - total, term.step));
    for (std::int64_t x = first; x <= lesser(term.most, floor_div(total, term.step)); ++x) {
      --budget_;
      if (search(position - 1, total - (x * term.step))) {
        return true;
      }
    }
    return false;
  }

  static constexpr int capacity = 64;

  Term terms_[capacity]{};
  int count_ = 0;
  int budget_ = 1 << 20;
};

/// Requires: neither footprint overflows.
inline bool overlap(const Argument& a, const Footprint& in_a, const Argument& b,
                    const Footprint& in_b) {
  const auto distance = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(b.data) -
                                                  reinterpret_cast<std::uintptr_t>(a.data));
  if (in_a.empty || in_b.empty || distance > in_a.high - in_b.low ||
      distance < in_a.low - in_b.high) {
    return false;
  }
  // Count up from the lowest byte of one view, and down from the highest byte of the other.
  StepEquation meeting;
  meeting.add_view(a);
  meeting.add_view(b);
  return meeting.solvable(distance + in_b.high - in_a.low);
}

/// Whether two different indices name one element. Requires: the view is neither empty nor
/// overflows.
inline bool overlaps_itself(const Argument& view) {
  const auto step_of = [&](int i) {
    return view.extents[i] == 1 ? 0 : greater(view.strides[i], -view.strides[i]);
  };
  // Suppose that dimension `i` is the first in which the two indices differ.
  std::int64_t reach_after = 0;
  for (int i = view.rank - 1; i >= 0; --i) {
    if (view.extents[i] > 1 && step_of(i) <= reach_after) {
      StepEquation cancels;
      cancels.add(step_of(i), view.extents[i] - 2);
      for (int k = i + 1; k < view.rank; ++k) {
        cancels.add(step_of(k), 2 * (view.extents[k] - 1));
      }
      if (cancels.solvable(reach_after - step_of(i))) {
        return true;
      }
    }
    reach_after += step_of(i) * (view.extents[i] - 1);
  }
  return false;
}

}  // namespace weft::detail
