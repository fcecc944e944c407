// Intrinsics: functions of the user's that `tensorize` puts in the place of loops.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>

#include <weft/dsl/opaque.hpp>
#include <weft/schedule/intrinsic.hpp>

namespace weft {
namespace detail {

/// How an intrinsic's functions take their buffers, with the inputs or without.
template <class Computation, class Inputs>
struct IntrinsicAdapters {
  using WithInputs = DynamicAdapter;
  using Alone = DynamicAdapter;
};

template <AnyTensor Computation, AnyTensor... Inputs>
struct IntrinsicAdapters<Computation, std::tuple<Inputs...>> {
  using Result = View<typename Computation::value_type, Computation::rank>;
  using WithInputs = TypedAdapter<typename Received<Inputs>::type..., Result>;
  using Alone = TypedAdapter<Result>;
};

/// A scope for the tensors that describe an intrinsic. Their names cannot clash with the plan's,
/// and they do not become stages.
class PrivateNames {
 public:
  constexpr PrivateNames(ScheduleState& state, const Name& owner) : state_(state) {
    state.adopt_new_operations();
    stages_ = state.order.size();
    state.name_space = owner.hash();
  }

  PrivateNames(const PrivateNames&) = delete;
  PrivateNames& operator=(const PrivateNames&) = delete;

  constexpr ~PrivateNames() {
    state_.name_space = 0;
    state_.adopt_new_operations();
    state_.order.truncate(stages_);
  }

 private:
  ScheduleState& state_;
  int stages_ = 0;
};

template <Reflects Computation, class Inputs, class... Functions>
class TensorIntrinsic {
 public:
  // NOLINTBEGIN(modernize-pass-by-value): a move would be a copy.
  constexpr TensorIntrinsic(const LocatedName& name, const Computation& computation,
                            const Inputs& inputs, const Functions&... functions)
      // NOLINTEND(modernize-pass-by-value)
      : name_(name),
        computation_(computation),
        inputs_(inputs),
        functions_(UserFunction<Functions>(functions, name.where)...) {
    std::apply([&](const auto&... each) { ((fingerprint_ = mix(fingerprint_, each.hash())), ...); },
               functions_);
    if constexpr (AnyTensor<Computation>) {
      fingerprint_ = mix(fingerprint_, computation.fingerprint());
    } else {
      fingerprint_ = mix(fingerprint_, computation.name().hash());
    }
  }

  constexpr const Name& name() const { return name_.name; }

  /// Registers the intrinsic with a schedule, and returns its name.
  constexpr Text declare(ScheduleState& state) const {
    Intrinsic intrinsic{{name().view()}, fingerprint_, &type_tag<std::tuple<Functions...>>};
    if (!knows_intrinsic(state, intrinsic, name_.where)) {
      reflect_tensors(state, intrinsic);
      add_functions(state.program, intrinsic);
      add_intrinsic(state, intrinsic, name_.where);
    }
    return intrinsic.name;
  }

 private:
  using Adapters = IntrinsicAdapters<Computation, Inputs>;
  static constexpr std::size_t count = sizeof...(Functions);

  constexpr void reflect_tensors(ScheduleState& state, Intrinsic& intrinsic) const {
    const PrivateNames apart(state, name());
    intrinsic.computation = computation_.reflect(state);
    if constexpr (TupleLike<Inputs>) {
      std::apply(
          [&](const auto&... input) { (intrinsic.inputs.push_back(buffer_of(state, input)), ...); },
          inputs_);
    } else {
      for (const te::Tensor& input : inputs_) {
        intrinsic.inputs.push_back(buffer_of(state, input));
      }
    }
  }

  template <class Adapter, std::size_t Position>
  constexpr ExternalId slot(Program& program, const char* suffix) const {
    return add_function(program, {name().view(), suffix},
                        std::get<Position>(functions_).template callable<Adapter>(), name_.where);
  }

  constexpr void add_functions(Program& program, Intrinsic& intrinsic) const {
    if constexpr (count != 2) {
      intrinsic.body = slot<typename Adapters::WithInputs, 0>(program, "");
    }
    if constexpr (count != 1) {
      intrinsic.reset = slot<typename Adapters::Alone, count - 2>(program, "_reset");
      intrinsic.update = slot<typename Adapters::WithInputs, count - 1>(program, "_update");
    }
  }

  LocatedName name_;
  Computation computation_;
  Inputs inputs_;
  std::tuple<UserFunction<Functions>...> functions_;
  Hash fingerprint_ = 0;
};

}  // namespace detail

/// Functions that do what `computation` does to the placeholders in `inputs`. They are a body; a
/// reset and an update, for a reduction; or all three. The body and the update get a `View` of each
/// input and then of the result, and the reset just the last.
template <AnyTensor Computation, AnyTensor... Inputs, std::copy_constructible... Functions>
  requires(sizeof...(Functions) >= 1 && sizeof...(Functions) <= 3)
constexpr auto tensor_intrinsic(const detail::LocatedName& name, const Computation& computation,
                                const std::tuple<Inputs...>& inputs, Functions... functions) {
  return detail::TensorIntrinsic<Computation, std::tuple<Inputs...>, Functions...>(
      name, computation, inputs, functions...);
}

/// As above, for the untyped builder. Each function gets its views as one list.
/// The first constraint keeps the second from trying a list on the generic lambdas of a typed call.
template <std::same_as<te::Tensor> Computation,
          std::invocable<const List<DynamicView>&>... Functions>
  requires(sizeof...(Functions) >= 1 && sizeof...(Functions) <= 3)
constexpr auto tensor_intrinsic(const detail::LocatedName& name, const Computation& computation,
                                const List<te::Tensor>& inputs, Functions... functions) {
  return detail::TensorIntrinsic<te::Tensor, List<te::Tensor>, Functions...>(name, computation,
                                                                             inputs, functions...);
}

}  // namespace weft
