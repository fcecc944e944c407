// What a plan can say about its tensor arguments: `inout`, and promises about their views.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/schedule/axis.hpp>
#include <weft/te/tensor.hpp>

namespace weft {

template <detail::Reflects Input, detail::Reflects Result>
struct InOut {
  Input input;
  Result result;
};

/// In `args`: one view holds `input` before the call, and `result` after it.
template <detail::Reflects Input, detail::Reflects Result>
constexpr InOut<Input, Result> inout(const Input& input, const Result& result) {
  return {input, result};
}

namespace detail {

struct AnyStride {};

template <class T>
concept Stride = std::integral<T> || std::same_as<T, AnyStride> || ReflectsAsExpression<T>;

}  // namespace detail

/// In a declaration, leaves a stride to the view.
inline constexpr detail::AnyStride any_stride{};

/// From `s.declare(tensor)`. Lowering relies on these promises, and the call checks them.
class BufferDeclaration {
 public:
  /// Serves `Schedule`.
  constexpr BufferDeclaration(detail::ScheduleState& state, detail::BufferId tensor,
                              detail::SourceLocation where)
      : state_(&state), where_(where) {
    while (position_ < state.promises.size() && state.promises[position_].tensor != tensor) {
      ++position_;
    }
    if (position_ == state.promises.size()) {
      const int rank = state.program[tensor].shape.size();
      state.promises.push_back({tensor});
      promise().broadcasts.assign(rank, false);
      for (int i = 0; i < rank; ++i) {
        promise().strides.push_back(i + 1 < rank ? detail::ExprId::none : state.program.index(1));
      }
    }
  }

  /// In elements: an integer, an expression in dims, or `any_stride`.
  template <detail::Stride Step>
  constexpr BufferDeclaration stride(int dimension, const Step& step) const {
    // NOLINTNEXTLINE(misc-const-correctness): it changes for all but `any_stride`.
    detail::ExprId value = detail::ExprId::none;
    if constexpr (std::integral<Step>) {
      value = state_->program.index(static_cast<std::int64_t>(step));
    } else if constexpr (!std::same_as<Step, detail::AnyStride>) {
      value = step.reflect_value(*state_);
      const detail::ExprNode& node = state_->program[value];
      check(node.type == DataType::index && !node.reads && !node.has_locals,
            {"a stride must be made of integers and dims"});
    }
    if (check_dimension(dimension)) {
      promise().strides[dimension] = value;
    }
    return *this;
  }

  /// One for each dimension.
  template <detail::Stride... Steps>
  constexpr BufferDeclaration strides(const Steps&... steps) const {
    if (check(int{sizeof...(Steps)} == promise().strides.size(),
              {"give one stride for each of its ", promise().strides.size(), " dimensions"})) {
      [[maybe_unused]] int dimension = 0;
      (stride(dimension++, steps), ...);
    }
    return *this;
  }

  /// The first element is `elements` past the view's pointer.
  constexpr BufferDeclaration offset(std::int64_t elements) const {
    if (check(elements >= 0 && elements <= detail::max_extent,
              {"an offset must be from 0 to 2^48"})) {
      promise().offset = elements;
    }
    return *this;
  }

  /// The view's pointer is a multiple of `bytes`.
  constexpr BufferDeclaration alignment(std::int64_t bytes) const {
    if (check(bytes > 0 && bytes <= max_alignment && (bytes & (bytes - 1)) == 0,
              {"an alignment must be a power of two, in bytes, up to 2^30"})) {
      promise().alignment = bytes;
    }
    return *this;
  }

  /// The view of an input may have an extent of 1 in `dimension`, and is then repeated along it.
  constexpr BufferDeclaration broadcast(int dimension) const {
    if (check_dimension(dimension)) {
      promise().broadcasts[dimension] = true;
    }
    return *this;
  }

  /// As above, in every dimension.
  constexpr BufferDeclaration broadcast() const {
    promise().broadcasts.assign(promise().strides.size(), true);
    return *this;
  }

 private:
  static constexpr std::int64_t max_alignment = 1 << 30;

  constexpr detail::BufferPromise& promise() const { return state_->promises[position_]; }

  constexpr bool check(bool holds, detail::TextPieces cause) const {
    return holds || state_->program.fail({"declare(", state_->program[promise().tensor].name,
                                          "): ", detail::Text(cause)},
                                         where_);
  }

  constexpr bool check_dimension(int dimension) const {
    return check(dimension >= 0 && dimension < promise().strides.size(),
                 {"it has no dimension ", dimension, "; count from 0"});
  }

  detail::ScheduleState* state_;
  int position_ = 0;
  detail::SourceLocation where_;
};

}  // namespace weft
