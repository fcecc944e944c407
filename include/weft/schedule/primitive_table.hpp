// The table of schedule primitives. Dispatch, the shared checks, traces, their JSON and their C++,
// and most steps all follow from a primitive's row.
#pragma once

#include <cstdint>

// A row has these columns.
// 1. The enumerator. Traces are saved under that word, so it never changes.
// 2. The function in `primitives` that checks the call and rewrites the schedule. A *setting*
//    changes no loop, and names its check: the stage keeps the call, and lowering acts on it.
// 3. The signature of its step, one of those in dsl/steps.hpp; or `by_hand`.
// 4. The fields of `PrimitiveForm` that differ from their defaults.
// clang-format off
#define WEFT_PRIMITIVES(X)                                                                        \
  X(split, split, by_hand, .least_loops = 1, .factors = 1, .loops_made = 2)                       \
  X(split_into_parts, split, by_hand, .name = "split", .least_loops = 1, .factors = 1,            \
    .factor_kind = FactorKind::parts, .loops_made = 2)                                            \
  X(tile, tile, by_hand, .least_loops = 2, .factors = 2, .loops_made = 4)                         \
  X(fuse, fuse, by_hand, .least_loops = 2, .loops_made = 1)                                       \
  X(reorder, reorder, by_hand, .most_loops = INT32_MAX, .time_axis = TimeAxis::if_first)          \
  X(rename, rename, by_hand, .least_loops = 1, .extra = Extra::text,                              \
    .time_axis = TimeAxis::allowed, .suits_scan = true)                                           \
  X(vectorize, annotate_as<LoopKind::vectorized>, on_loop, .least_loops = 1)                      \
  X(unroll, annotate_as<LoopKind::unrolled>, on_loop, .least_loops = 1)                           \
  X(parallel, annotate_as<LoopKind::parallel>, on_loop, .least_loops = 1)                         \
  X(compute_at, compute_at, at_host, .least_loops = 1, .other = OtherStage::host,                 \
    .suits_scan = true, .suits_inlined = true)                                                    \
  X(compute_inline, compute_inline, on_stage, .suits_scan = true, .suits_inlined = true)          \
  X(compute_root, compute_root, on_stage, .suits_scan = true, .suits_inlined = true)              \
  X(cache_read, cache_read, by_hand, .extra = Extra::layout, .other = OtherStage::source,         \
    .stage_made = "_cache", .suits_inlined = true)                                                \
  X(cache_write, cache_write, on_loop, .most_loops = 1, .time_axis = TimeAxis::if_first)          \
  X(split_by_value, split, by_hand, .name = "split", .least_loops = 1,                            \
    .extra = Extra::expression, .loops_made = 2)                                                  \
  X(rfactor, rfactor, by_hand, .least_loops = 1, .factors = 1, .stage_made = "_partial")          \
  X(online_softmax, online_softmax, by_hand, .factors = 2, .stage_made = "_online")               \
  X(bind, bind, on_loop, .most_loops = 1, .factors = 1, .factor_kind = FactorKind::gpu_index)     \
  X(set_scope, setting<check_scope>, with_value, .factors = 1, .factor_kind = FactorKind::scope,  \
    .suits_scan = true, .arranges_memory = true)                                                  \
  X(storage_align, setting<check_storage_align>, on_loop, .least_loops = 1, .factors = 2,         \
    .time_axis = TimeAxis::allowed, .names_dimension = true, .arranges_memory = true)             \
  X(transform_layout, setting<check_transform_layout>, by_hand, .extra = Extra::layout,           \
    .arranges_memory = true)                                                                      \
  X(store_at, setting<check_store_at>, at_host, .least_loops = 1, .other = OtherStage::host,      \
    .suits_scan = true, .arranges_memory = true)                                                  \
  X(store_root, setting<check_store_at>, on_stage, .suits_scan = true, .arranges_memory = true)   \
  X(double_buffer, setting<check_store_at>, on_stage, .arranges_memory = true)                    \
  X(prefetch, setting<check_prefetch>, on_tensor, .least_loops = 1, .factors = 1,                 \
    .other = OtherStage::pinned_source, .time_axis = TimeAxis::allowed, .suits_scan = true)       \
  X(prefetch_along, setting<check_prefetch>, on_tensor, .least_loops = 1, .factors = 2,           \
    .other = OtherStage::pinned_source, .time_axis = TimeAxis::allowed, .suits_scan = true)       \
  X(non_temporal, setting<needs_no_check>, on_stage)                                              \
  X(non_temporal_if, setting<check_condition>, by_hand, .extra = Extra::expression)               \
  X(set_store_predicate, setting<check_store_predicate>, by_hand, .extra = Extra::predicate)      \
  X(pragma, setting<check_pragma>, by_hand, .least_loops = 1, .factors = 1, .extra = Extra::text, \
    .time_axis = TimeAxis::allowed, .suits_scan = true)                                           \
  X(tensorize, setting<check_tensorize>, by_hand, .least_loops = 1, .extra = Extra::text)         \
  X(specialize, setting<check_condition>, by_hand, .extra = Extra::expression,                    \
    .suits_scan = true)                                                                           \
  X(begin_variant, begin_variant, by_hand, .name = "specialize", .has_stage = false,              \
    .extra = Extra::expression)                                                                   \
  X(end_variant, end_variant, by_hand, .name = "end of specialize", .has_stage = false)
// clang-format on

namespace weft::detail {

#define WEFT_ENUMERATOR(primitive, ...) primitive,
enum class Primitive : std::uint8_t { WEFT_PRIMITIVES(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

/// What a call's factors stand for, and so how they are written.
enum class FactorKind : std::uint8_t { number, parts, scope, gpu_index };

/// What a call holds besides its stages, loops and factors.
enum class Extra : std::uint8_t {
  nothing,
  text,
  layout,
  expression,  ///< In parameters
  predicate,   ///< An expression that may use the stage's axes too
};

/// What a call's second stage is to it.
enum class OtherStage : std::uint8_t {
  none,
  host,           ///< The call's loop is one of this stage.
  source,         ///< A tensor that the call's stage reads
  pinned_source,  ///< Likewise, and `auto_schedule` must leave it at the root.
};

/// Whether a call may name the time axis of a scan.
enum class TimeAxis : std::uint8_t {
  refused,
  if_first,  ///< Only as its first loop, and on a stage of the scan's step
  allowed,
};

/// What a call of a primitive holds and gives, and where it may be made.
struct PrimitiveForm {
  const char* key;
  /// Of its method, which takes the other stage, the loops, the extra and the factors in that order
  const char* name = key;
  bool has_stage = true;  ///< False of the two around a variant of the whole schedule
  int least_loops = 0;
  int most_loops = least_loops;
  int factors = 0;
  FactorKind factor_kind = FactorKind::number;
  Extra extra = Extra::nothing;
  OtherStage other = OtherStage::none;
  int loops_made = 0;
  const char* stage_made = "";  ///< If it makes a stage, how `to_cpp` ends that one's variable
  TimeAxis time_axis = TimeAxis::refused;
  bool suits_scan = false;       ///< It may be called on the scan itself.
  bool suits_inlined = false;    ///< It may be called on a stage that is inlined.
  bool names_dimension = false;  ///< Its loop is an axis of the tensor, which may have been split.
  bool arranges_memory = false;  ///< So the stage may not become an argument.
};

#define WEFT_ROW(primitive, function, step, ...) {.key = #primitive, __VA_ARGS__},
inline constexpr PrimitiveForm primitive_forms[] = {WEFT_PRIMITIVES(WEFT_ROW)};
#undef WEFT_ROW

constexpr const PrimitiveForm& form_of(Primitive primitive) {
  return primitive_forms[static_cast<int>(primitive)];
}

constexpr const char* name_of(Primitive primitive) { return form_of(primitive).name; }
constexpr bool takes_tail(Primitive primitive) { return form_of(primitive).loops_made > 1; }
constexpr bool makes_stage(Primitive primitive) { return form_of(primitive).stage_made[0] != '\0'; }

constexpr bool names_other(Primitive primitive) {
  return form_of(primitive).other != OtherStage::none;
}

// Every call asks these two, so they index the table themselves.

constexpr bool has_stage(Primitive primitive) {
  return primitive_forms[static_cast<int>(primitive)].has_stage;
}

constexpr bool names_host(Primitive primitive) {
  return primitive_forms[static_cast<int>(primitive)].other == OtherStage::host;
}

}  // namespace weft::detail
