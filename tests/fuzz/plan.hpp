// A program as a plan, through the public API alone.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>

#include <weft/jit.hpp>

#include "fuzz/program.hpp"

namespace fuzz {

using Clause = std::variant<weft::te::Where, weft::te::ScatterTo>;

/// The names of what a program uses.
using Features = std::set<std::string>;

/// Defines the tensors through the untyped builder, calls `args`, and makes all declarations.
void define(const Program& program, weft::Schedule& schedule);

weft::te::Value operate(Op op, const weft::List<weft::te::Value>& all);
weft::te::Value call_function(Builtin builtin, const weft::List<weft::te::Value>& all);

/// The totals of the reduction that `node` names.
weft::List<weft::te::Value> reduce(const Node& node, const weft::te::Value& term,
                                   const weft::List<weft::te::ReduceAxis>& over,
                                   const Clause& only);

/// `node` is made of constants, dims and `axes`.
weft::te::Value value_of(const Node& node, const Program& program, weft::Schedule& schedule,
                         const weft::List<weft::te::Value>& axes = {});

/// Makes each attempt, and passes over those that are refused. Returns the features that the trace
/// does not show.
Features attempt_schedule(const Program& program, weft::Schedule& schedule);

/// On a GPU, has one thread run each stage that is still unbound.
void bind_the_rest(weft::Schedule& schedule);

/// A level, passes that are disabled or required, passes at phases, and a verifier.
weft::PassSettings random_settings(std::uint64_t seed);

/// As opposed to a bug that Weft has noticed in itself.
bool is_refusal(const weft::Error& error);

/// What an extern stage calls.
void reverse_elements(const weft::List<weft::DynamicView>& views);
void declare_intrinsics(weft::Schedule& schedule);

/// `module`, with a function for each name that it calls.
weft::Module with_externals(const weft::Module& module);

}  // namespace fuzz
