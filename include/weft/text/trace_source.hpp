// Prints a trace as the C++ statements that apply its primitives, for `to_cpp` and `tune::freeze`.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <weft/module/trace.hpp>
#include <weft/text/expression_source.hpp>

namespace weft::detail {

class TraceSource {
 public:
  explicit TraceSource(const TraceSteps& steps) : steps_(steps), made_(steps.size()) {
    names_.take("s");
    for (const TraceStep& step : steps) {
      used_.insert({step.stage.step, step.other.step});
      for (const LoopOrigin& loop : step.loops) {
        used_.insert(loop.step);
      }
    }
  }

  /// The lines of one step. Requires: the steps before it have been written.
  std::string write(std::size_t number) {
    const TraceStep& step = steps_[number];
    if (!has_stage(step.primitive)) {
      return variant_bracket(step);
    }
    std::string lines;
    const std::string stage = variable(step.stage, lines);
    const std::string other = names_other(step.primitive) ? variable(step.other, lines) : "";
    const std::string call =
        join({stage, ".", name_of(step.primitive), "(", arguments(step, stage, other), ");\n"});
    if (!used_.contains(static_cast<int>(number))) {
      return lines + call;
    }
    made_[number] = result_names(step);
    std::string results = comma_separated(made_[number]);
    if (made_[number].size() > 1) {
      results = join({"[", results, "]"});
    }
    return join({lines, "const auto ", results, " = ", call});
  }

 private:
  /// Opens or closes the lambda of a variant. The variables declared inside it go out of scope at
  /// its end.
  std::string variant_bracket(const TraceStep& step) {
    if (step.primitive == Primitive::end_variant) {
      stages_ = stages_outside_;
      return "});\n";
    }
    stages_outside_ = stages_;
    return "s.specialize(" + expression_source(step.expression) + ", [&] {\n";
  }

  const std::vector<std::string>& results_of(int step) const {
    return made_[static_cast<std::size_t>(step)];
  }

  /// The C++ variable for a stage. Its first use adds its declaration to `lines`.
  std::string variable(const StageOrigin& stage, std::string& lines) {
    if (stage.step != no_step) {
      return results_of(stage.step)[0];
    }
    const auto [entry, is_new] = stages_.try_emplace(stage.name);
    if (is_new) {
      entry->second = names_.take(identifier_like(stage.name) + "_stage");
      lines +=
          join({"const auto ", entry->second, " = s.stage(", name_literal(stage.name), ");\n"});
    }
    return entry->second;
  }

  /// With `owner`, the variable of its stage, gives the expression for the loop. Without, gives a
  /// stem for the names of the loops made from it.
  std::string spell(const LoopOrigin& loop, const std::string& owner = "") const {
    if (loop.kind == LoopOrigin::Kind::result) {
      return results_of(loop.step)[static_cast<std::size_t>(loop.position)];
    }
    const bool reduces = loop.kind == LoopOrigin::Kind::reduce_axis;
    if (owner.empty()) {
      return join({reduces ? "r" : "i", loop.position});
    }
    return join({owner, reduces ? ".reduce_axis(" : ".axis(", loop.position, ")"});
  }

  std::string arguments(const TraceStep& step, const std::string& stage,
                        const std::string& other) const {
    std::vector<std::string> list;
    if (!other.empty()) {
      list.push_back(other);
    }
    for (const LoopOrigin& loop : step.loops) {
      list.push_back(spell(loop, names_host(step.primitive) ? other : stage));
    }
    if (const std::string own = extra(step); !own.empty()) {
      list.push_back(own);
    }
    for (const std::int64_t factor : step.factors) {
      list.push_back(number(form_of(step.primitive).factor_kind, factor));
    }
    if (step.tail != Tail::guard) {
      list.push_back(join({"weft::Tail::", tail_names[static_cast<int>(step.tail)]}));
    } else if (list.empty() && form_of(step.primitive).most_loops > 1) {
      list.emplace_back("weft::List<weft::Axis>{}");
    }
    return comma_separated(list);
  }

  static std::string number(FactorKind kind, std::int64_t value) {
    if (kind == FactorKind::scope && has_row(scope_names, value)) {
      return join({"weft::MemoryScope::", scope_names[value]});
    }
    if (kind == FactorKind::gpu_index) {
      return is_gpu_index(value) ? join({"weft::gpu::", name_of(bound_kind(value))})
                                 : join({"weft::gpu::Index(", value, ")"});
    }
    return kind == FactorKind::parts ? join({"weft::nparts(", value, ")"}) : join({value});
  }

  static std::string extra(const TraceStep& step) {
    switch (form_of(step.primitive).extra) {
      case Extra::text:
        return name_literal(step.text);
      case Extra::layout:
        return layout(step.layout, makes_stage(step.primitive));
      case Extra::predicate:
        return "[&]([[maybe_unused]] const weft::List<weft::te::Value>& axes) { return " +
               expression_source(step.expression) + "; }";
      case Extra::expression:
        return expression_source(step.expression);
      default:
        return "";
    }
  }

  /// With `is_optional`, it is empty for the layout of the source.
  static std::string layout(const std::vector<LayoutPart>& parts, bool is_optional) {
    std::vector<std::string> list;
    bool unchanged = true;
    for (const LayoutPart& part : parts) {
      unchanged = unchanged && part == LayoutPart(std::ssize(list));
      list.push_back(layout_part_source(part));
    }
    if (!is_optional && parts.empty()) {
      return "weft::List<weft::LayoutPart>{}";
    }
    return unchanged && is_optional ? "" : "weft::layout(" + comma_separated(list) + ")";
  }

  std::vector<std::string> result_names(const TraceStep& step) {
    std::vector<std::string> wanted;
    const PrimitiveForm& form = form_of(step.primitive);
    if (makes_stage(step.primitive)) {
      wanted = {(names_other(step.primitive) ? step.other : step.stage).name + form.stage_made};
    } else if (form.loops_made != 2 * std::ssize(step.loops)) {
      std::string stem;
      for (const LoopOrigin& loop : step.loops) {
        stem += (stem.empty() ? "" : "_") + spell(loop);
      }
      wanted.assign(static_cast<std::size_t>(form.loops_made), stem);
    } else {
      for (const char* half : {"_o", "_i"}) {
        for (const LoopOrigin& loop : step.loops) {
          wanted.push_back(spell(loop) + half);
        }
      }
    }
    for (std::string& name : wanted) {
      name = names_.take(identifier_like(name));
    }
    return wanted;
  }

  const TraceSteps& steps_;
  std::set<int> used_;  ///< The steps whose results a later one takes
  std::vector<std::vector<std::string>> made_;
  std::map<std::string, std::string> stages_;
  std::map<std::string, std::string> stages_outside_;
  UniqueNames names_;
};

}  // namespace weft::detail
