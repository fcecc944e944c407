// A program as C++ for the typed front end: the report of a failure, and the way to `compile`.
#include "fuzz/source.hpp"

#include <cmath>
#include <sstream>

#include <weft/text/quote.hpp>

#include "fuzz/oracle.hpp"
#include "fuzz/plan.hpp"

namespace fuzz {
namespace {

using weft::detail::comma_separated;
using weft::detail::join;

constexpr const char* peak_source = R"(constexpr auto peak = comm_reducer([](auto a, auto b) {
  const auto [x, m] = a;
  const auto [y, n] = b;
  return std::tuple(max(x, y), select(x == y, m + n, select(x < y, n, m)));
}, std::tuple(INT32_MIN, 0));
)";

constexpr const char* extern_source =
    R"(constexpr auto reverse_elements = [](auto in, long w, auto out, auto... more) {
  const auto at = [](auto view, long position) {
    for (int i = view.rank; i-- > 0; position /= view.extents[i]) {
      view.data += position % view.extents[i] * view.strides[i];
    }
    return view.data;
  };
  long size = 1;
  for (const long extent : in.extents) size *= extent;
  for (long i = 0; i < size; ++i) {
    *at(out, i) = *at(in, size - 1 - i);
    ((*at(more, i) = w + i % 5), ...);
  }
};
)";

static_assert(intrinsic_width == 4 && intrinsic_depth == 2);
constexpr const char* intrinsics_source = R"(constexpr void declare_intrinsics(Schedule& s) {
  const auto a = placeholder<int>("a", 4);
  const auto b = placeholder<int>("b", 4);
  s.declare(tensor_intrinsic("minus", compute("c", shape(4), [&](auto i) { return a(i) - b(i); }),
      std::tuple(a, b), [](auto a, auto b, auto c) { for (int i : {0, 1, 2, 3}) c(i) = a(i) - b(i); }));
  const auto row = placeholder<float>("a", 2);
  const auto block = placeholder<float>("b", 2, 4);
  const auto k = reduce_axis("k", 2);
  const auto c = compute("c", shape(4), [&](auto i) { return sum(row(k) * block(k, i), k); });
  const auto body = [](auto a, auto b, auto c) {
    for (int i : {0, 1, 2, 3}) c(i) = a(0) * b(0, i) + a(1) * b(1, i);
  };
  const auto reset = [](auto c) { for (int i : {0, 1, 2, 3}) c(i) = 0; };
  const auto update = [](auto a, auto b, auto c) {
    for (int i : {0, 1, 2, 3}) c(i) += a(0) * b(0, i) + a(1) * b(1, i);
  };
  s.declare(tensor_intrinsic("dot", c, std::tuple(row, block), body, reset, update));
  s.declare(tensor_intrinsic("dot_whole", c, std::tuple(row, block), body));
  s.declare(tensor_intrinsic("dot_parts", c, std::tuple(row, block), reset, update));
}
)";

std::string options(const weft::LoweringOptions& chosen) {
  std::string text;
  for (const auto& [name, field, meaning] : weft::detail::lowering_switches) {
    if (chosen.*field != weft::LoweringOptions{}.*field) {
      text += join({"  s.options().", name, " = ", chosen.*field ? "true" : "false", ";\n"});
    }
  }
  return text;
}

std::string declaration(const Program& program, TensorChoice argument) {
  const Placement& placement = program[argument].placement;
  std::string text = "  s.declare(" + variable(program, argument) + ')';
  Words strides;
  for (const Node& stride : program.strides(argument)) {
    strides.push_back(placement.declares_strides ? extent_source(program, stride) : "any_stride");
  }
  if (placement.declares_strides || placement.has_free_last_stride()) {
    text += ".strides(" + comma_separated(strides) + ')';
  }
  text += placement.offset > 0 ? join({".offset(", placement.offset, ")"}) : "";
  text += placement.alignment > 0 ? join({".alignment(", placement.alignment, ")"}) : "";
  text += placement.broadcast >= 0 ? join({".broadcast(", placement.broadcast, ")"}) : "";
  return text + ";\n";
}

std::string signature(const Program& program) {
  Words arguments;
  std::string declarations;
  for (const TensorChoice argument : program.arguments()) {
    const Tensor& tensor = program[argument];
    const std::string name = variable(program, argument);
    arguments.push_back(tensor.replaces < 0 ? name
                                            : join({"inout(", variable(program, {tensor.replaces}),
                                                    ", ", name, ")"}));
    declarations += tensor.placement == Placement{} ? "" : declaration(program, argument);
  }
  return join({"  s.args(", comma_separated(arguments), program.uses_scalar() ? ", alpha" : "",
               ");\n", declarations, program.tensorizes() ? "  declare_intrinsics(s);\n" : ""});
}

std::string schedule_calls(const Program& program) {
  weft::Schedule schedule(program.target);
  std::string text;
  try {
    define(program, schedule);
    attempt_schedule(program, schedule);
    bind_the_rest(schedule);
  } catch (const weft::Error&) {
    text = "  // Weft fails before the end of these calls.\n";
  }
  std::istringstream calls(to_cpp(weft::Trace(schedule)));
  for (std::string line; std::getline(calls, line);) {
    text += "  " + line + '\n';
  }
  return text;
}

std::string plan(const Program& program) {
  std::string stages;
  for (const int number : program.live_stages()) {
    stages += stage_source(program, number);
  }
  const auto if_used = [&](const char* word, const char* text) {
    return stages.find(word) == std::string::npos ? "" : text;
  };
  std::string text =
      join({if_used("peak(", peak_source), if_used("reverse_elements", extern_source),
            program.tensorizes() ? intrinsics_source : "",
            "constexpr auto plan = [](Schedule& s) {\n", options(program.options)});
  for (std::size_t i = 0; const Dim& dim : program.dims) {
    const char* name = dim_names[i++];
    text +=
        join({"  const auto ", name, " = ",
              dim.is_static ? join({"cast<IndexType>(", dim.value}) : join({"dim(\"", name, "\""}),
              ");\n"});
  }
  return join({text, if_used("N)", "  const auto N = dim(\"N\");\n"),
               program.uses_scalar() ? "  const auto alpha = scalar<float>(\"alpha\");\n" : "",
               stages, signature(program), schedule_calls(program), "};\n"});
}

std::string element(DataType type, std::int64_t bits) {
  if (!weft::detail::is_float(type)) {
    if (type == DataType::uint64) {
      return std::to_string(static_cast<std::uint64_t>(bits)) + 'U';
    }
    return bits == INT64_MIN ? "INT64_MIN" : join({bits});
  }
  const double value = weft::detail::real_of(type, bits);
  std::string text = std::isnan(value) ? "NAN" : join({value < 0 ? "-" : "", "INFINITY"});
  text = std::isfinite(value) ? weft::detail::shortest_decimal(value) : text;
  return weft::detail::is_half(type) ? join({type_name(type), "(", text, ")"}) : text;
}

std::string initialised(const std::string& name, DataType type, const Numbers& cells) {
  Words elements;
  for (const std::int64_t bits : cells) {
    elements.push_back(element(type, bits));
  }
  return join(
      {"  alignas(64) ", type_name(type), " ", name, "[] = {", comma_separated(elements), "};\n"});
}

std::string initialiser(const weft::Target& target) {
  if (target.is_gpu()) {
    return join({" = gpu::cuda(", target.device.compute_capability, ")"});
  }
  std::string text = join({"{.vector_bytes = ", target.vector_bytes});
  for (const weft::detail::TargetFeature& feature : weft::detail::target_features) {
    text += target.*feature.flag ? join({", .", feature.key, " = true"}) : "";
  }
  return text + "}";
}

std::string listed(const Numbers& numbers) {
  Words all;
  for (const std::int64_t number : numbers) {
    all.push_back(join({number}));
  }
  return '{' + comma_separated(all) + '}';
}

}  // namespace

std::string to_source(const Program& program, const std::string& back_end) {
  const Data expected = expected_data(program);
  std::string arrays;
  std::string verdict;
  std::string copies_back;
  Words views;
  const bool compiled = back_end == "compile";
  const bool is_fenced = compiled || back_end == "jit";
  for (const TensorChoice choice : program.arguments()) {
    const Argument& argument = expected.arguments[views.size()];
    const std::string name = variable(program, choice);
    arrays += initialised(name, argument.type, argument.before);
    if (program[choice].is_output) {
      arrays += initialised("want_" + name, argument.type, argument.after);
      verdict += join(
          {verdict.empty() ? "" : " && ", "std::ranges::equal(", name, ", want_", name, ", same)"});
    }
    std::string data = join({name, " + ", argument.start});
    if (is_fenced) {
      const std::string copy = "fenced_" + name;
      arrays += join({"  const harness::FencedCopy<", type_name(argument.type), "> ", copy, "({",
                      data, ", std::end(", name, ")}, fence, ", argument.alignment, ");\n"});
      copies_back += join({"  ", copy, ".write_back();\n"});
      data = copy + ".data()";
    }
    views.push_back(
        join({"View<", type_name(argument.type), ", ", argument.extents.size(), ">{", data, ", ",
              listed(argument.extents), ", ", listed(argument.strides), "}"}));
  }
  const std::string definition = plan(program);
  const bool is_packed = definition.find("call_packed") != std::string::npos;
  const char* static_header = is_packed ? "registry" : "weft";
  return join(
      {"#include <algorithm>\n#include <cmath>\n#include <weft/",
       compiled ? static_header : "jit",
       ".hpp>\n",
       is_fenced ? "#include \"harness/fenced.hpp\"\n" : "",
       "using namespace weft;\n\nconstexpr Target target",
       initialiser(program.target),
       ";\n",
       definition,
       is_fenced ? "\nint run(harness::Fence fence) {\n" : "\nint main() {\n",
       is_packed ? "  register_function(\"same\", [](PackedValue x) { return x; }, "
                   "IfTaken::replace);\n"
                 : "",
       arrays,
       "  ",
       back_end,
       compiled ? "<target>(plan)(" : "(plan, target)(",
       comma_separated(views),
       program.uses_scalar() ? join({", ", scalar_value}) : "",
       ");\n",
       copies_back,
       "  const auto same = [](auto a, auto b) { return a == b || (a != a && b != b); };\n",
       "  return ",
       verdict,
       " ? 0 : 1;\n}\n",
       is_fenced
           ? "\nint main() { return run(harness::Fence::before) + run(harness::Fence::after); }\n"
           : ""});
}

}  // namespace fuzz
