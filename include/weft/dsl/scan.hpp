// Recurrences along the first dimension.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include <weft/dsl/tensor.hpp>
#include <weft/te/scan.hpp>

namespace weft {
namespace detail {

template <AnyTensor Initial, AnyTensor Update, AnyTensor State>
struct StateOf {
  Initial initial;
  Update update;
  State state;

  constexpr Hash hash() const {
    return mix(mix(initial.fingerprint(), update.fingerprint()), state.fingerprint());
  }

  constexpr ScanState reflect(Graph& graph) const {
    return {buffer_of(graph, initial), buffer_of(graph, update), buffer_of(graph, state)};
  }
};

template <class... States>
struct FromScan {
  NodeList<States...> states;

  constexpr OperationId define(Graph& graph, const Name& name, Hash fingerprint,
                               SourceLocation where) const {
    Vector<ScanState> all;
    hana::unpack(states, [&](const States&... each) { (all.push_back(each.reflect(graph)), ...); });
    return ScanDefinition(graph, name, where).run(all, fingerprint);
  }

  constexpr void compare_functions(Graph& graph, OperationId /*known*/) const {
    hana::unpack(states, [&](const States&... each) { (each.reflect(graph), ...); });
  }
};

}  // namespace detail

/// Several states that advance together. The tuples have an entry for each, and so has the result.
template <AnyTensor... Initial, AnyTensor... Update, AnyTensor... State>
  requires(sizeof...(State) > 0 && sizeof...(Initial) == sizeof...(State) &&
           sizeof...(Update) == sizeof...(State))
constexpr auto scan(const detail::LocatedName& name, const std::tuple<Initial...>& initial,
                    const std::tuple<Update...>& updates, const std::tuple<State...>& states) {
  return [&]<std::size_t... Each>(std::index_sequence<Each...>) {
    using Source = detail::FromScan<detail::StateOf<Initial, Update, State>...>;
    const Source source{detail::list_of(detail::StateOf<Initial, Update, State>{
        std::get<Each>(initial), std::get<Each>(updates), std::get<Each>(states)}...)};
    const detail::Identity identity{name.name, hash_all(name.name.hash(), source.states),
                                    name.where, sizeof...(Each)};
    return std::tuple(detail::make_tensor<typename State::value_type>(
        identity, std::get<Each>(states).shape(), source, Each)...);
  }(std::index_sequence_for<State...>{});
}

/// The tensor that starts with the steps of `initial`, and goes on with those of `update`. `state`
/// is a placeholder of the same shape, through which `update` reads the earlier steps.
template <AnyTensor Initial, AnyTensor Update, AnyTensor State>
constexpr auto scan(const detail::LocatedName& name, const Initial& initial, const Update& update,
                    const State& state) {
  return std::get<0>(weft::scan(name, std::tuple(initial), std::tuple(update), std::tuple(state)));
}

}  // namespace weft
