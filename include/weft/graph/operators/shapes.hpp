// The operators that only move elements.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weft/graph/operators/elementwise.hpp>
#include <weft/ops/rearrange.hpp>

namespace weft::graph::detail {

/// In `newshape`, 0 keeps an extent, -1 takes what is left, -2 keeps all the rest, -3 joins two,
/// and -4 splits one into the two that follow.
class NewShape {
 public:
  explicit NewShape(const Use& use) : use_(use), old_(use.input().shape()) {}

  Values run() {
    const std::vector<std::int64_t> codes = use_.required("newshape").integers();
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] != -4) {
        take(codes[i]);
        continue;
      }
      use_.check(i + 2 < codes.size(), {"-4 in newshape needs two extents after it"});
      split(codes[i + 1], codes[i + 2]);
      i += 2;
    }
    if (open_ >= 0) {
      shape_[open_] = floordiv(library::count_of(use_, untaken_), library::count_of(use_, stated_));
    }
    return shape_;
  }

 private:
  te::Value next_old() {
    use_.check(used_ < old_.size(), {"newshape refers to more extents than there are"});
    untaken_[used_] = use_.index(1);
    return old_[used_++];
  }

  void take(std::int64_t code) {
    use_.check(code >= -3 && code <= weft::detail::max_extent && (code != -1 || open_ < 0),
               {"newshape cannot have ", code, " there"});
    if (code == -2) {
      while (used_ < old_.size()) {
        shape_.push_back(next_old());
      }
    } else if (code == -3) {
      const te::Value first = next_old();
      shape_.push_back(first * next_old());
    } else if (code == 0 && !use_["allowzero"].boolean()) {
      shape_.push_back(next_old());
    } else {
      if (code == -1) {
        open_ = shape_.size();
      }
      shape_.push_back(use_.index(code == -1 ? 1 : code));
      stated_.push_back(shape_.back());
      ++used_;
    }
  }

  void split(std::int64_t outer, std::int64_t inner) {
    const te::Value whole = next_old();
    use_.check(std::max(outer, inner) > 0 && std::min(outer, inner) >= -1,
               {"-4 in newshape needs two extents after it, of which one may be -1"});
    shape_.push_back(outer == -1 ? floordiv(whole, inner) : use_.index(outer));
    shape_.push_back(inner == -1 ? floordiv(whole, outer) : use_.index(inner));
  }

  const Use& use_;
  Values old_;
  // The extent for -1 is the product of `untaken_` over that of `stated_`. An extent that is copied
  // from the input is in neither, since it may be 0.
  Values untaken_ = old_;
  Values stated_;
  Values shape_;
  int used_ = 0;
  int open_ = -1;
};

inline Values with_ones(const Use& use, const Values& shape, int count) {
  use.check(count >= 0 && count <= weft::detail::max_rank, {"it cannot add ", count, " axes"});
  const int axis = use.settled(use.integer("axis"), shape.size() + 1);
  Values all = library::part_of(shape, 0, axis);
  for (int i = 0; i < count; ++i) {
    all.push_back(use.index(1));
  }
  return library::joined(all, library::part_of(shape, axis, shape.size()));
}

inline Values squeezed_shape(const Use& use) {
  const Values old = use.input().shape();
  Values shape;
  for (int i = 0; i < old.size(); ++i) {
    use.check(use.has("axis") || use.constant_of(old[i]) >= 0,
              {"an extent is not a number; say which to remove with axis"});
    const bool is_removed = use.has("axis") ? use.listed_axes("axis")[static_cast<std::size_t>(i)]
                                            : use.constant_of(old[i]) == 1;
    if (is_removed) {
      use.require_equal(old[i], 1, {"an extent that is removed and 1"});
    } else {
      shape.push_back(old[i]);
    }
  }
  return shape;
}

inline Values flattened_shape(const Use& use) {
  use.check_rank(use.input(), 1);
  const Values old = use.input().shape();
  return {old[0], library::count_of(use, library::part_of(old, 1, old.size()))};
}

inline Operator view_operator(std::string name, std::size_t arity, Values (*shape)(const Use&),
                              std::vector<Setting> settings = {}) {
  const auto define = [=](const Use& use) {
    return library::define_reshape(use, use.input(), shape(use));
  };
  return one_result(std::move(name), arity, Fusion::view, define, std::move(settings));
}

inline te::Tensor define_transpose(const Use& use) {
  std::vector<int> order;
  for (int i = use.rank() - 1; i >= 0; --i) {
    order.push_back(i);
  }
  const bool has_order = use.has("axes") && !use.integers("axes").empty();
  return library::define_permutation(use, use.input(), has_order ? use.integers("axes") : order);
}

inline te::Tensor concatenated(const Use& use, const Tensors& parts) {
  return library::DefineConcatenate::define(use, use.integer("axis"), parts);
}

inline te::Tensor define_concatenate(const Use& use) { return concatenated(use, use.inputs); }

inline te::Tensor define_stack(const Use& use) {
  const auto raised = [&](const te::Tensor& x) {
    return ops::reshape(x, with_ones(use, x.shape(), 1));
  };
  return concatenated(use, mapped(use.inputs, raised));
}

inline Tensors define_split(const Use& use) {
  const int axis = use.axis();
  const Attribute& cuts = use.required("indices_or_sections");
  if (cuts.kind() == AttributeKind::integer) {
    use.check(cuts.integer() <= 4096, {"it cannot make more than 4096 parts"});
    const List<te::Tensor> parts = ops::split(use.input(), axis, use.small(cuts.integer()));
    return {parts.begin(), parts.end()};
  }
  Tensors parts;
  te::Value begin = 0;
  for (const te::Value& end :
       library::joined(use.extents("indices_or_sections"), {use.input().shape()[axis]})) {
    parts.push_back(ops::slice(use.input(), axis, begin, end));
    begin = end;
  }
  return parts;
}

/// Without `axes`, any of the three lists may stop short, and is then filled up as Relay does it.
struct SliceBounds {
  explicit SliceBounds(const Use& use)
      : begins(use.required("begin").integers()),
        ends(use.required("end").integers()),
        steps(use.integers("strides")) {
    if (use.has("axes")) {
      use.check(begins.size() == ends.size() && use.integers("axes").size() == ends.size(),
                {"begin, end and axes must be of one length"});
      steps.resize(begins.size(), 1);
      return;
    }
    const std::size_t strided = std::min(steps.size(), static_cast<std::size_t>(use.rank()));
    steps.resize(std::max({begins.size(), ends.size(), strided}), 1);
    while (begins.size() < steps.size()) {
      begins.push_back(steps[begins.size()] > 0 ? 0 : INT64_MAX);
    }
    while (ends.size() < steps.size()) {
      ends.push_back(steps[ends.size()] > 0 ? INT64_MAX : 0);
    }
  }

  std::vector<std::int64_t> begins;
  std::vector<std::int64_t> ends;
  std::vector<int> steps;
};

/// As Python does it: a negative position counts from the end, and the ends are clamped.
inline te::Tensor define_strided_slice(const Use& use) {
  const SliceBounds bounds(use);
  const bool has_sizes = use["slice_mode"].text() == "size";
  use.check(has_sizes || use["slice_mode"].text() == "end", {"slice_mode is end or size"});
  const Values old = use.input().shape();
  Values shape = old;
  Values firsts(std::vector<int>(static_cast<std::size_t>(old.size()), 0));
  List<int> strides(std::vector<int>(static_cast<std::size_t>(old.size()), 1));
  for (std::size_t i = 0; i < bounds.begins.size(); ++i) {
    const int axis =
        use.settled(use.has("axes") ? use.integers("axes")[i] : static_cast<int>(i), old.size());
    const int step = has_sizes ? 1 : bounds.steps[i];
    use.check(step != 0, {"a stride is 0"});
    const te::Value extent = old[axis];
    const int back = step < 0 ? 1 : 0;
    const auto place = [&](std::int64_t given) {
      const std::int64_t near =
          std::clamp(given, -weft::detail::max_extent, weft::detail::max_extent);
      return near < 0 ? max(extent + near, -back) : min(use.index(near), extent - back);
    };
    firsts[axis] = place(bounds.begins[i]);
    te::Value end = place(bounds.ends[i]);
    if (has_sizes) {
      end = bounds.ends[i] < 0 ? extent : min(firsts[axis] + end, extent);
    }
    const te::Value length = step < 0 ? firsts[axis] - end : end - firsts[axis];
    shape[axis] = max(floordiv(length + (std::abs(step) - 1), std::abs(step)), 0);
    strides[axis] = step;
  }
  return use.inlined("", shape, [&](Values at) {
    for (int i = 0; i < at.size(); ++i) {
      at[i] = clamp(at[i] * strides[i] + firsts[i], 0, old[i] - 1);
    }
    return use.input()(at);
  });
}

/// Requires that an axis to gather from is not empty, unless the result is empty too.
inline void require_source(const Use& use, const te::Value& extent, const te::Tensor& result) {
  te::Value has_source = extent > 0;
  for (const te::Value& each : result.shape()) {
    has_source = has_source || each == 0;
  }
  use.require(has_source, {"an axis is empty, and so has no element to give"});
}

inline te::Tensor define_take(const Use& use) {
  use.require_usual("batch_dims");
  const std::string& mode = use["mode"].text();
  use.check(mode == "clip" || mode == "fast", {"the mode ", mode, " is not supported; use clip"});
  const te::Tensor& x = use.input();
  const te::Tensor source =
      use.has("axis") ? x : ops::reshape(x, {library::count_of(use, x.shape())});
  const int axis = use.has("axis") ? use.axis() : 0;
  const te::Tensor taken = library::define_gather(use, source, use.input(1), axis);
  require_source(use, source.shape()[axis], taken);
  return taken;
}

inline te::Tensor define_pad(const Use& use) {
  List<int> before;
  List<int> after;
  for (const Attribute& pair : use.required("pad_width").items()) {
    const std::vector<std::int64_t> amounts = pair.integers();
    use.check(amounts.size() == 2, {"pad_width needs two amounts for each axis"});
    before.push_back(use.small(amounts[0]));
    after.push_back(use.small(amounts[1]));
  }
  const std::string& mode = use["pad_mode"].text();
  use.check(mode == "constant" || mode == "edge" || mode == "reflect",
            {"pad_mode is constant, edge or reflect"});
  const te::Tensor& x = use.input();
  if (mode != "constant") {
    const te::Tensor padded = library::define_pad(
        use, x, before, after, mode == "edge" ? Border::clamp : Border::mirror, use.zero(x.type()));
    for (const te::Value& extent : x.shape()) {
      require_source(use, extent, padded);
    }
    return padded;
  }
  // `ops::pad` cannot read its fill value from a tensor, so it gives only the shape.
  const te::Tensor padded = ops::pad(x, before, after, Border::constant, use.zero(x.type()));
  return use.inlined("", padded.shape(), [&](Values at) {
    for (int i = 0; i < at.size(); ++i) {
      at[i] = at[i] - before[i];
    }
    return with_border(x, Border::constant, cast(x.type(), scalar_of(use, 1)))(at);
  });
}

inline te::Tensor define_shape_of(const Use& use) {
  const Values shape = use.input().shape();
  return use.inlined("", {shape.size()}, [&](const Values& at) {
    te::Value extent = use.index(0);
    for (int i = 0; i < shape.size(); ++i) {
      extent = select(at[0] == i, shape[i], extent);
    }
    return cast(use.element_type("dtype", DataType::int32), extent);
  });
}

inline std::vector<Operator> shape_operators() {
  using enum AttributeKind;
  constexpr Fusion injective = Fusion::injective;
  std::vector<Operator> all{
      view_operator("reshape", 1, [](const Use& use) { return NewShape(use).run(); },
                    {{"newshape", list}, {"allowzero", boolean, false}}),
      view_operator("reshape_like", 2, [](const Use& use) { return use.input(1).shape(); }),
      view_operator("squeeze", 1, squeezed_shape, {{"axis", list}}),
      view_operator("nn.batch_flatten", 1, flattened_shape),
      view_operator("expand_dims", 1,
                    [](const Use& use) {
                      return with_ones(use, use.input().shape(), use.integer("num_newaxis"));
                    },
                    {{"axis", integer}, {"num_newaxis", integer, 1}}),
      one_result("annotation.stop_fusion", 1, Fusion::barrier,
                 [](const Use& use) { return use.input(); }),
      one_result("transpose", 1, injective, define_transpose, {{"axes", list}}),
      one_result("broadcast_to", 1, Fusion::pointwise,
                 [](const Use& use) {
                   return library::define_broadcast(use, use.input(), use.extents("shape"));
                 },
                 {{"shape", list}, {"dtype", text, ""}}),
      one_result("broadcast_to_like", 2, Fusion::pointwise,
                 [](const Use& use) {
                   return library::define_broadcast(use, use.input(), use.input(1).shape());
                 }),
      one_result("strided_slice", 1, injective, define_strided_slice,
                 {{"begin", list},
                  {"end", list},
                  {"strides", list, std::vector{1}},
                  {"slice_mode", text, "end"},
                  {"axes", list}}),
      one_result("take", 2, injective, define_take,
                 {{"axis", integer}, {"batch_dims", integer, 0}, {"mode", text, "clip"}}),
      one_result("nn.pad", 2, injective, define_pad,
                 {{"pad_width", list}, {"pad_mode", text, "constant"}}),
      one_result("shape_of", 1, injective, define_shape_of, {{"dtype", text, "int32"}}),
      {.name = "split",
       .arity = 1,
       .fusion = injective,
       .define = define_split,
       .settings = {{"indices_or_sections", none}, {"axis", integer, 0}},
       .gives_tuple = true}};
  for (const auto& [name, define] :
       {std::pair{"concatenate", &define_concatenate}, {"stack", &define_stack}}) {
    all.push_back(one_result(name, 1, injective, define, {{"axis", integer, 0}}));
    all.back().takes_tuple = true;
  }
  return all;
}

}  // namespace weft::graph::detail
