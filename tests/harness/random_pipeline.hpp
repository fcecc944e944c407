// Random pipelines on the untyped builder. Their values stay small whole numbers, so that every
// order of summation gives exactly the same result.
#pragma once

#include <cstdint>

#include <weft/schedule/state.hpp>
#include <weft/te/definition.hpp>

#include "harness/random.hpp"

namespace harness {

/// The arguments are always F: float[H + 2, W + 2], I: int32[H, W] and out: float[H, W], where each
/// of H and W is either a dim or a constant.
class RandomPipeline {
  using ExprId = weft::detail::ExprId;
  using Op = weft::detail::Op;
  using OperationId = weft::detail::OperationId;
  using Type = weft::detail::Type;
  template <class T>
  using Vector = weft::detail::Vector<T>;

 public:
  constexpr RandomPipeline(weft::detail::ScheduleState& state, Random& random)
      : state_(state), program_(state.program), random_(random) {}

  constexpr void build() {
    const ExprId h = size("H");
    const ExprId w = size("W");
    extents_ = {h, w, w, plus(program_, h, 2), plus(program_, w, 2), program_.index(3)};
    tensors_.push_back(state_.placeholder("F", Type::float32, {extents_[3], extents_[4]}));
    tensors_.push_back(state_.placeholder("I", Type::int32, {h, w}));
    weft::Name name = "t";
    for (int count = random_.below(4); count > 0; --count) {
      Vector<ExprId> shape;
      for (int rank = random_.pick({0, 1, 2, 2, 2, 2, 3}); rank > 0; --rank) {
        shape.push_back(shape.size() == 2 ? extents_.back() : random_.pick(extents_));
      }
      name = name + "t";
      tensors_.push_back(stage(name, shape, any_type()));
    }
    const OperationId out = stage("out", {h, w}, Type::float32);
    state_.arguments = {{tensors_[0], {}}, {tensors_[1], {}}, {out, {}}};
    state_.adopt_new_operations();
  }

 private:
  constexpr ExprId size(const char* name) {
    return random_.one_in(3) ? program_.index(random_.pick({1, 2, 3, 5, 8, 9, 12, 16, 17}))
                             : program_.use(state_.parameter(name, Type::index));
  }

  constexpr Type any_type() {
    return random_.pick({Type::float32, Type::float32, Type::int32, Type::float64, Type::int64});
  }

  constexpr OperationId stage(const weft::Name& name, const Vector<ExprId>& shape, Type type) {
    weft::detail::Definition definition(state_, name, shape);
    definition_ = &definition;
    axes_ = {};
    axis_extents_ = shape;
    for (int i = 0; i < shape.size(); ++i) {
      axes_.push_back(definition.axis(i));
    }
    const int reduce_axes = random_.pick({0, 0, 0, 1, 1, 2});
    for (int i = 0; i < reduce_axes; ++i) {
      add_reduce_axis(i);
    }
    // Reading the newest tensor keeps every stage alive.
    const ExprId newest = read(tensors_.back(), type, 1);
    ExprId value = definition.apply(Op::add, {newest, number(type, random_.below(3))});
    if (reduce_axes > 0 && random_.one_in(4)) {
      definition.reduce_with(weft::detail::binary_reducer(program_, Op::max, constant(type, -99)));
    } else if (reduce_axes > 0) {
      definition.reduce_with(sum_reducer(program_, type));
    }
    value = definition.apply(Op::min, {value, constant(type, 40)});
    return definition.finish({definition.apply(Op::max, {value, constant(type, -40)})});
  }

  constexpr void add_reduce_axis(int position) {
    ExprId begin = program_.index(random_.one_in(5) ? 1 : 0);
    ExprId end = position == 0 ? random_.pick(extents_) : extents_.back();
    const bool dependent = !axes_.empty() && random_.one_in(6);
    axis_extents_.push_back(dependent ? ExprId::none : end);
    if (dependent) {
      end = any_axis();
      begin = random_.one_in(2) ? at_least_zero(program_, plus(program_, end, -3)) : begin;
    }
    axes_.push_back(definition_->reduce_axis(position == 0 ? "k" : "l", begin, end));
  }

  constexpr ExprId constant(Type type, int value) {
    return convert(program_, type, program_.index(value));
  }

  constexpr ExprId any_axis() { return axes_.empty() ? program_.index(0) : random_.pick(axes_); }

  /// An index that may be anywhere.
  constexpr ExprId wild_index(int depth) {
    const ExprId axis = any_axis();
    const int scale = random_.pick({1, 1, 1, 1, 2, -1});
    const ExprId index = affine(program_, axis, scale, random_.between(-2, 2));
    switch (random_.below(10)) {
      case 0:
      case 1:
        return add(program_, index, any_axis());
      case 2: {
        const Op op = random_.pick({Op::div, Op::mod, Op::floor_div, Op::floor_mod});
        return binary(program_, op, index, program_.index(random_.pick({2, 3, 4, -2})));
      }
      case 3:
        return depth > 0 ? convert(program_, Type::index, read(tensors_[1], Type::int32, 0))
                         : index;
      default:
        return index;
    }
  }

  /// An axis that fits the extent, perhaps shifted or reversed; or none.
  constexpr ExprId tame_index(ExprId extent) {
    const int start = random_.below(axes_.size() + 1);
    for (int i = 0; i < axes_.size(); ++i) {
      const int which = (start + i) % axes_.size();
      const ExprId own = axis_extents_[which];
      if (own == extent) {
        return random_.one_in(8) ? sub(program_, plus(program_, extent, -1), axes_[which])
                                 : axes_[which];
      }
      if (own != ExprId::none && plus(program_, own, 2) == extent) {
        const bool window = axis_extents_.back() == extents_.back() && random_.one_in(2);
        return window ? add(program_, axes_[which], axes_.back())
                      : plus(program_, axes_[which], random_.below(3));
      }
    }
    return ExprId::none;
  }

  constexpr ExprId read(OperationId tensor, Type type, int depth) {
    Vector<ExprId> indices;
    ExprId inside = program_.boolean(true);
    for (const ExprId extent : state_[tensor].shape) {
      ExprId index = random_.one_in(5) ? ExprId::none : tame_index(extent);
      if (index == ExprId::none) {
        index = wild_index(depth);
        if (random_.one_in(2)) {
          const ExprId above = at_most(program_, program_.index(0), index);
          inside = definition_->apply(Op::logical_and, {inside, above});
          inside = definition_->apply(Op::logical_and, {inside, less(program_, index, extent)});
        } else if (random_.one_in(3)) {
          index = binary(program_, Op::floor_mod, index, extent);
        } else {
          index = at_least_zero(program_, index);
          index = minimum(program_, index, plus(program_, extent, -1));
        }
      }
      indices.push_back(index);
    }
    const ExprId value = convert(program_, type, definition_->read(tensor, indices));
    if (random_.one_in(2)) {
      return definition_->apply(Op::select, {inside, value, constant(type, 1)});
    }
    const ExprId outside = logical_not(program_, inside);
    return definition_->apply(Op::select, {outside, constant(type, 1), value});
  }

  constexpr ExprId condition(int depth) {
    if (depth > 0 && random_.one_in(3)) {
      const Op op = random_.pick({Op::logical_and, Op::logical_or});
      return definition_->apply(op, {condition(depth - 1), logical_not(program_, condition(0))});
    }
    const Op op = random_.pick({Op::less, Op::less_equal, Op::equal, Op::not_equal});
    if (random_.one_in(3)) {
      return definition_->apply(op, {wild_index(0), program_.index(random_.below(9))});
    }
    const Type type = any_type();
    return definition_->apply(op, {number(type, 0), number(type, 0)});
  }

  constexpr ExprId number(Type type, int depth) {
    switch (random_.below(depth > 0 ? 12 : 5)) {
      case 0:
        return constant(type, random_.between(-3, 3));
      case 1:
        return convert(program_, type, any_axis());
      case 2:
      case 3:
      case 4:
        return read(random_.pick(tensors_), type, 1);
      case 5:
        return definition_->apply(Op::mul, {number(type, 0), read(tensors_[0], type, 0)});
      case 6:
      case 7:
        return definition_->apply(
            Op::select, {condition(depth), number(type, depth - 1), number(type, depth - 1)});
      case 8:
        return random_.one_in(2) ? negate(program_, number(type, depth - 1))
                                 : convert(program_, type, condition(depth - 1));
      case 9: {
        const Op op = random_.pick({Op::div, Op::mod, Op::floor_div, Op::floor_mod});
        return convert(program_, type,
                       definition_->apply(op, {number(Type::int32, 0), number(Type::int32, 0)}));
      }
      default: {
        const Op op = random_.pick({Op::add, Op::sub, Op::min, Op::max});
        return definition_->apply(op, {number(type, depth - 1), number(type, depth - 1)});
      }
    }
  }

  weft::detail::ScheduleState& state_;
  weft::detail::Program& program_;
  Random& random_;
  Vector<ExprId> extents_;  ///< To choose from; the last is small.
  Vector<OperationId> tensors_;

  // The stage being built.
  weft::detail::Definition* definition_ = nullptr;
  Vector<ExprId> axes_;
  Vector<ExprId> axis_extents_;
};

}  // namespace harness
