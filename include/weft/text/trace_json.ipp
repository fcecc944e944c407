// Saves traces as JSON, and loads them. docs/formats.md has the format.
#pragma once

#include <string>
#include <string_view>

#include <weft/support/compiler.hpp>
#include <weft/text/json.hpp>
#include <weft/text/json_document.hpp>

namespace weft::detail {
namespace saved {

inline constexpr Format trace_format{"weft.trace", 2};

inline constexpr auto primitives = keys_of<Primitive>(primitive_forms);
inline constexpr auto tails = saved_names<Tail>("guard", "shift_inwards", "round_up", "masked");
inline constexpr auto loop_origins = saved_names<LoopOrigin::Kind>("axis", "reduce_axis", "result");
inline constexpr auto layout_parts = saved_names<LayoutPart::Kind>("whole", "blocks", "in_block");

}  // namespace saved

inline JsonOut term_to_json(const TraceTerm& term) {
  JsonOut json{{"op", saved::ops(term.op)}, {"type", saved::types(term.type)}};
  if (term.op == Op::variable && term.number < 0) {
    json["name"] = text_to_json(term.name);
  } else if (is_leaf(term.op)) {
    json[term.op == Op::constant ? "bits" : "axis"] = term.number;
  }
  return json;
}

inline JsonOut step_to_json(const TraceStep& step) {
  const auto stage = [](const StageOrigin& origin) {
    JsonOut json{{"name", text_to_json(origin.name)}};
    if (origin.step != no_step) {
      json["step"] = origin.step;
    }
    return json;
  };
  const PrimitiveForm& form = form_of(step.primitive);
  JsonOut json{{"primitive", saved::primitives(step.primitive)}};
  if (has_stage(step.primitive)) {
    json["stage"] = stage(step.stage);
  }
  if (names_other(step.primitive)) {
    json["other"] = stage(step.other);
  }
  if (form.most_loops > 0) {
    json["loops"] = JsonOut::array();
  }
  for (const LoopOrigin& loop : step.loops) {
    json["loops"].push_back(
        {{"kind", saved::loop_origins(loop.kind)}, {"position", loop.position}});
    if (loop.step != no_step) {
      json["loops"].back()["step"] = loop.step;
    }
  }
  if (form.factors > 0) {
    json["factors"] = step.factors;
  }
  if (step.tail != Tail::guard) {
    json["tail"] = saved::tails(step.tail);
  }
  if (form.extra == Extra::text) {
    json["text"] = text_to_json(step.text);
  } else if (form.extra == Extra::layout) {
    json["layout"] = JsonOut::array();
  }
  for (const TraceTerm& term : step.expression) {
    json["expression"].push_back(term_to_json(term));
  }
  for (const LayoutPart& part : step.layout) {
    json["layout"].push_back({{"kind", saved::layout_parts(part.kind)},
                              {"dimension", part.dimension},
                              {"block_size", part.block_size}});
  }
  return json;
}

/// Checks the form of each step. Whether it is legal shows when it is replayed.
class TraceReader {
 public:
  TraceSteps run(const Field& rows) {
    for (const Field& row : rows.items()) {
      steps_.push_back(step(row));
    }
    return steps_;
  }

 private:
  int earlier(const Field& number) const {
    return number.position(static_cast<int>(steps_.size()), "step");
  }

  Primitive primitive_of(int step) const {
    return steps_[static_cast<std::size_t>(step)].primitive;
  }

  StageOrigin stage(const Field& json) const {
    const int step = json.has("step") ? earlier(json["step"]) : no_step;
    if (step != no_step && !makes_stage(primitive_of(step))) {
      json.fail({"step ", step, " makes no stage"});
    }
    return {json["name"].text(), step};
  }

  LoopOrigin loop(const Field& json) const {
    LoopOrigin origin{json["kind"].choice(saved::loop_origins), json["position"].integer<int>(0)};
    if (origin.kind == LoopOrigin::Kind::result) {
      origin.step = earlier(json["step"]);
      if (origin.position >= form_of(primitive_of(origin.step)).loops_made) {
        json.fail({"step ", origin.step, " makes no loop number ", origin.position});
      }
    }
    return origin;
  }

  static std::vector<Field> list(const Field& row, const char* key, int least, int most) {
    std::vector<Field> items = most > 0 || row.has(key) ? row[key].items() : std::vector<Field>{};
    if (std::ssize(items) < least || std::ssize(items) > most) {
      row[key].fail({"its primitive takes ", most, " of them"});
    }
    return items;
  }

  static std::vector<TraceTerm> expression(const Field& rows) {
    std::vector<TraceTerm> terms;
    int values = 0;
    for (const Field& row : rows.items()) {
      TraceTerm& term = terms.emplace_back(
          TraceTerm{row["op"].choice(saved::ops), row["type"].choice(saved::types)});
      if (!is_trace_term(term.op) || values < arity_of(term.op)) {
        row.fail({"a trace has no such operation, or its operands do not come before it"});
      }
      values += 1 - arity_of(term.op);
      if (term.op == Op::constant) {
        term.number = row["bits"].integer();
      } else if (term.op == Op::variable) {
        term.number = row.has("axis") ? row["axis"].integer<int>(0) : -1;
        term.name = row.has("axis") ? "" : row["name"].text();
      }
    }
    if (constexpr std::size_t longest = 2048; values != 1 || terms.size() > longest) {
      rows.fail({"expected one expression, of at most ", longest, " terms"});
    }
    return terms;
  }

  TraceStep step(const Field& row) const {
    TraceStep result;
    result.primitive = row["primitive"].choice(saved::primitives);
    const PrimitiveForm& form = form_of(result.primitive);
    if (has_stage(result.primitive)) {
      result.stage = stage(row["stage"]);
    }
    if (takes_tail(result.primitive) && row.has("tail")) {
      result.tail = row["tail"].choice(saved::tails);
    }
    if (names_other(result.primitive)) {
      result.other = stage(row["other"]);
    }
    for (const Field& each : list(row, "loops", form.least_loops, form.most_loops)) {
      result.loops.push_back(loop(each));
    }
    for (const Field& each : list(row, "factors", form.factors, form.factors)) {
      result.factors.push_back(each.integer());
    }
    const bool copies = form.extra == Extra::layout;
    for (const Field& part : list(row, "layout", 0, copies ? max_rank : 0)) {
      result.layout.emplace_back(part["kind"].choice(saved::layout_parts),
                                 part["dimension"].integer<int>(), part["block_size"].integer());
    }
    if (form.extra == Extra::text) {
      result.text = row["text"].text();
    } else if (form.extra == Extra::expression || form.extra == Extra::predicate) {
      result.expression = expression(row["expression"]);
    }
    return result;
  }

  TraceSteps steps_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API std::string to_json(const Trace& trace) {
  detail::JsonOut steps = detail::JsonOut::array();
  for (const detail::TraceStep& step : detail::HandleAccess::of(trace)) {
    steps.push_back(step_to_json(step));
  }
  return write_document(detail::saved::trace_format, "steps", std::move(steps), 2);
}

WEFT_API Trace trace_from_json(std::string_view json) {
  const nlohmann::json document = read_document(detail::saved::trace_format, json);
  return detail::HandleAccess::make<Trace>(
      detail::TraceReader().run(detail::Field(document, "")["steps"]));
}

WEFT_API void save(const Trace& trace, const std::filesystem::path& path) {
  detail::replace_file(path, to_json(trace));
}

WEFT_API Trace load_trace(const std::filesystem::path& path) {
  return detail::load_document(path, trace_from_json);
}

}  // namespace weft
