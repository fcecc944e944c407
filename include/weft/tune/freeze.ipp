// Writes a tuned schedule as a header: a plan that calls the definition and then applies the
// primitives of the trace, and a plan that packs each precomputed input.
#pragma once

#include <algorithm>
#include <sstream>

#include <weft/pass/applied_plan.hpp>
#include <weft/schedule/change_layout.hpp>
#include <weft/support/files.hpp>
#include <weft/text/expression_source.hpp>
#include <weft/text/print.hpp>
#include <weft/tune/freeze.hpp>
#include <weft/tune/precomputed.hpp>

namespace weft::detail::tuning {

inline constexpr std::string_view frozen_opening = "// A schedule that Weft's tuner found";

/// A constant input, as the definition has it.
struct GivenInput {
  Type type;
  std::vector<std::int64_t> extents;
};

inline GivenInput given_input(const tune::SearchTask& task, const std::string& name) {
  const AppliedPlan applied(task.definition(), task.options().target);
  ScheduleState& state = applied.state();
  const Buffer& buffer = state.program[state.output(require_stage(state, Name(name), {}), 0)];
  GivenInput input{buffer.type, {}};
  for (const ExprId extent : buffer.shape) {
    input.extents.push_back(state.program[extent].bits());
  }
  return input;
}

inline std::string preparation_source(const tune::SearchTask& task, const PrecomputedInput& input,
                                      const std::string& name) {
  const GivenInput given = given_input(task, input.source);
  std::vector<std::string> extents;
  std::vector<std::string> parts;
  std::vector<std::string> shape;
  extents.reserve(given.extents.size());
  for (const std::int64_t extent : given.extents) {
    extents.push_back(join({extent}));
  }
  for (const LayoutPart& part : input.layout) {
    parts.push_back(layout_part_source(part));
    shape.push_back(join({extent_in_layout(part, given.extents)}));
  }
  return join({"\n/// Takes the input, and writes the dense tensor of [", comma_separated(shape),
               "] that stands in its place.\n", "inline constexpr auto ", name,
               " = [](weft::Schedule& s) {\n  weft::change_layout(s, ", type_source(given.type),
               ", {", comma_separated(extents), "},\n                      {",
               comma_separated(parts), "});\n};\n"});
}

/// The hardware that the task is tuned for, in words.
inline std::string describe_hardware(const tune::TaskOptions& options) {
  const Target& target = options.target;
  if (target.is_gpu()) {
    return join({"a GPU of compute capability ", target.device.compute_capability});
  }
  return join({options.threads, options.threads == 1 ? " thread" : " threads", " with vectors of ",
               target.vector_bytes, " bytes"});
}

inline void check_freeze_options(const tune::FreezeOptions& options) {
  const auto is_in_name = [](char c) {
    return is_word_character(c) || std::string_view(":<>, ").find(c) != std::string_view::npos;
  };
  if (options.name.empty() || is_digit(options.name[0]) ||
      !std::ranges::all_of(options.name, is_word_character) || is_reserved(options.name)) {
    throw_error({"freeze: the name ", string_literal(options.name),
                 " is no identifier that C++ leaves free"});
  }
  if (options.definition.empty() || options.definition == options.name ||
      !std::ranges::all_of(options.definition, is_in_name)) {
    throw_error({"freeze: the definition ", string_literal(options.definition),
                 " is not the C++ name of another plan"});
  }
  if (std::ranges::any_of(options.include,
                          [](char c) { return c == '"' || static_cast<unsigned char>(c) < ' '; })) {
    throw_error({"freeze: #include cannot name ", string_literal(options.include)});
  }
}

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API std::string freeze(const SearchTask& task, const Candidate& candidate,
                            const FreezeOptions& options) {
  using namespace detail;
  tuning::check_freeze_options(options);
  lower(task.plan(candidate), task.options().target);  // Throws if the schedule is refused.
  const std::string include =
      options.include.empty() ? "" : "\n#include \"" + options.include + "\"\n";
  // The plan's parameter is called `s`, and would hide a definition of that name.
  const char* scope = options.definition == "s" ? "::" : "";
  std::string text =
      join({tuning::frozen_opening, " for the workload ", task.key(), ",\n// on ",
            tuning::describe_hardware(task.options()),
            ". It is right on any other too.\n#pragma once\n\n#include <weft/weft.hpp>\n", include,
            "\ninline constexpr auto ", options.name, " = [](weft::Schedule& s) {\n  ", scope,
            options.definition, "(s);\n"});
  std::istringstream calls(to_cpp(candidate.trace));
  std::string indent = "  ";
  for (std::string line; std::getline(calls, line);) {
    indent.resize(indent.size() - (line.starts_with('}') ? 2 : 0));
    text += indent + line + '\n';
    indent += line.ends_with('{') ? "  " : "";
  }
  for (const std::string& name : candidate.precomputed) {
    text += join({"  s.precompute(s.stage(", name_literal(name), "));\n"});
  }
  text += "};\n";
  UniqueNames names;
  for (const tuning::PrecomputedInput& input : tuning::precomputed_inputs(candidate)) {
    text += tuning::preparation_source(
        task, input, names.take(options.name + "_prepare_" + identifier_like(input.source)));
  }
  return text;
}

WEFT_API void freeze(const SearchTask& task, const Candidate& candidate,
                     const FreezeOptions& options, const std::filesystem::path& path) {
  using namespace detail;
  if (has_contents(path) && !file_starts_with(path, tuning::frozen_opening)) {
    throw_error({"freeze: ", path.string(),
                 " is not a header that it wrote; remove it, or name another file"});
  }
  replace_file(path, freeze(task, candidate, options));
}

WEFT_API AnyPlan preparation(const SearchTask& task, const Candidate& candidate,
                             const std::string& name) {
  using namespace detail;
  for (const tuning::PrecomputedInput& input : tuning::precomputed_inputs(candidate)) {
    if (input.source == name) {
      return [given = tuning::given_input(task, name), layout = input.layout](Schedule& s) {
        change_layout(s, given.type, given.extents, layout);
      };
    }
  }
  throw_error({"the candidate takes ", word_or_quoted(name),
               " as the definition does, if at all; see its `precomputed`"});
}

}  // namespace weft::tune
