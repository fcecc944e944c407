// What a program uses, so that a run can show that no part of the language goes untested.
#include <algorithm>

#include "fuzz/check.hpp"

namespace fuzz {
namespace {

using weft::detail::join;

constexpr const char* stage_names[] = {"input", "scan state",   "compute",         "elementwise",
                                       "scan",  "extern stage", "imperative stage"};
constexpr const char* statement_names[] = {"loop", "when", "let", "local buffer", "store"};

std::string family_of(Builtin builtin) {
  constexpr std::pair<Builtin, const char*> last_members[] = {
      {Builtin::rsqrt, "fitted maths"},
      {Builtin::rint, "exact maths"},
      {Builtin::sqrt, "fitted maths"},
      {Builtin::tgamma, "library maths"},
      {Builtin::fmax, "exact maths"},
      {Builtin::fdim, "library maths"},
      {Builtin::signbit, "isnan and the like"},
      {Builtin::abs, "abs, absdiff"},
      {Builtin::countr_zero, "bit counts"},
      {Builtin::absdiff, "abs, absdiff"},
      {Builtin::saturating_sub, "saturating arithmetic"},
      {Builtin::rounding_halving_add, "halving arithmetic"},
      {Builtin::rounding_shift_right, "rounding shifts"},
      {Builtin::dot_quads, "dot_pairs, dot_quads"},
      {Builtin::widening_mul, "widening arithmetic"},
      {Builtin::rounding_mul_shift_right, "rounding shifts"},
      {Builtin::fma, "fma"}};
  return std::ranges::find_if(last_members, [&](const auto& each) { return builtin <= each.first; })
      ->second;
}

/// Each feature is named in one place, with whether it is used, so that a program that has one of
/// everything gives the list of them all.
class Survey {
 public:
  Features features;
  bool notes_all = false;

  void note(const std::string& feature, bool is_used = true) {
    if (is_used || notes_all) {
      features.insert(feature);
    }
  }

  template <class Enum, class Name>
  void note_one_of(const char* prefix, Enum used, Enum last, const Name& name) {
    for (int i = notes_all ? 0 : static_cast<int>(used);
         i <= static_cast<int>(notes_all ? last : used); ++i) {
      note(join({prefix, name(static_cast<Enum>(i))}));
    }
  }

  void note_type(const char* role, DataType type) {
    note_one_of(role, type, std::rbegin(weft::detail::type_descriptions)->value,
                [](DataType each) { return to_string(weft::detail::stored_type(each)); });
  }

  void survey_program(const Program& program) {
    for (const auto& [name, field, meaning] : weft::detail::lowering_switches) {
      const bool usual = weft::LoweringOptions{}.*field;
      note(join({usual ? "option: no " : "option: ", name}), program.options.*field != usual);
    }
    note("NaN and infinities", program.has_special_values);
    for (const int number : program.live_stages()) {
      survey_stage(program, program.stages[number]);
    }
    for (const TensorChoice argument : program.arguments()) {
      survey_argument(program[argument]);
    }
  }

  void survey_argument(const Tensor& tensor) {
    const Placement& placement = tensor.placement;
    note_type(tensor.is_output ? "output of " : "input of ", tensor.type);
    note("inout", tensor.replaces >= 0);
    note("declared: strides", placement.declares_strides);
    note("declared: a free last stride", placement.has_free_last_stride());
    note("declared: offset", placement.offset > 0);
    note("declared: alignment", placement.alignment > 0);
    note("declared: broadcast", placement.is_repeated);
  }

  void survey_stage(const Program& program, const Stage& stage) {
    note_one_of("stage: ", stage.kind, Stage::Kind::imperative,
                [](Stage::Kind kind) { return stage_names[static_cast<int>(kind)]; });
    const auto outputs = std::ranges::count(stage.tensors, true, &Tensor::is_output);
    const bool is_scan = stage.kind == Stage::Kind::scan;
    note("stage: several tensors", stage.tensors.size() > 1);
    note("stage: only some tensors are outputs",
         outputs > 0 && outputs < std::ssize(stage.tensors));
    note("scan: two states", is_scan && stage.tensors.size() > 1);
    note("scan: an output", is_scan && outputs > 0);
    int reductions = 0;
    for (const Tensor& tensor : stage.tensors) {
      if (!tensor.is_output && stage.kind != Stage::Kind::input) {
        note_type("intermediate of ", tensor.type);
      }
    }
    for_each_node(stage, [&](const Node& node) {
      reductions += node.kind == Node::Kind::reduce ? 1 : 0;
      survey_node(node);
      if (node.reads()) {
        survey_read(program.stages[node.number], node);
      }
    });
    const Node value = stage.tensors[0].value.value_or(Node{});
    note("reduction: several in a stage", reductions > 1);
    note("reduction: inside an expression", reductions > 0 && value.kind != Node::Kind::reduce);
    note("scan: a reduction in the step", stage.is_step && reductions > 0);
    for_each_statement(stage.code, [&](const Statement& each) { survey_statement(each); });
  }

  void survey_statement(const Statement& statement) {
    note("code: call_packed", statement.is_packed);
    note_one_of("code: ", statement.kind, Statement::Kind::store,
                [](Statement::Kind kind) { return statement_names[static_cast<int>(kind)]; });
    note_one_of("code: ", statement.loop_kind, LoopKind::vectorized,
                [](LoopKind kind) { return weft::detail::name_of(kind); });
  }

  void survey_read(const Stage& source, const Node& read) {
    const Node time = read.operands.empty() ? Node{} : read.operands[0];
    note("scan: looks back 2", source.kind == Stage::Kind::state && time == plus(axis(0), -2));
    note("scan: stages within the step", source.is_step);
    note("scan: read at its last step",
         source.kind == Stage::Kind::scan && time == plus(source.shape[0], -1));
    if (read.kind == Node::Kind::bordered) {
      note_one_of("border: ", read.border, Border::wrap,
                  [](Border border) { return border_names[static_cast<int>(border)]; });
    }
  }

  void survey_node(const Node& node) {
    note("function: bit operations", weft::detail::is_bitwise(node.op));
    note("function: reinterpret", node.op == Op::reinterpret);
    note("function: saturating_cast", node.kind == Node::Kind::saturate);
    note("reduction: under a select", node.op == Op::select && contains(node, Node::Kind::reduce));
    if (node.kind == Node::Kind::call || notes_all) {
      note_one_of("function: ", node.builtin, Builtin::fma, family_of);
    }
    if (node.kind == Node::Kind::reduce) {
      note_one_of("reduction: ", node.reducer, Reducer::fold,
                  [](Reducer reducer) { return reducer_names[static_cast<int>(reducer)]; });
      note("reduction: several axes", node.axes() > 1);
      note("reduction: where", node.has_where());
      note("reduction: triangular", contains(node.end(0), Node::Kind::axis));
      note("reduction: a range from data", contains(node.end(0), Node::Kind::read));
      note("reduction: a scatter", node.scatters());
      note("reduction: nested", contains(node.term(), Node::Kind::reduce));
    }
  }

  void survey_call(const weft::detail::TraceStep& step) {
    const auto last = static_cast<Primitive>(std::size(weft::detail::primitive_forms) - 1);
    note_one_of("primitive: ", step.primitive, last, [](Primitive primitive) {
      constexpr std::pair<Primitive, const char*> namesakes[] = {
          {Primitive::split_into_parts, "split into parts"},
          {Primitive::split_by_value, "split by a value"},
          {Primitive::begin_variant, "specialize the schedule"},
          {Primitive::end_variant, "specialize the schedule"}};
      const auto* found =
          std::ranges::find(namesakes, primitive, [](auto each) { return each.first; });
      return found == std::end(namesakes) ? name_of(primitive) : found->second;
    });
    note_one_of("tail: ", step.tail, Tail::masked,
                [](Tail tail) { return weft::detail::tail_names[static_cast<int>(tail)]; });
  }

  void survey_launches(const std::string& loops) {
    for (const char* word :
         {"barrier", "asynchronous", "weft.shuffle", "weft.mma", "thread_z", "block_z"}) {
      note(join({"GPU: ", word}), loops.find(word) != std::string::npos);
    }
  }

  void survey_windows(int windows, int folded) {
    note("window: folded", folded > 0);
    note("window: folded, beside another", folded > 0 && windows > 1);
  }
};

bool is_number(const weft::ir::Expr& expr) {
  return to_string(expr).find_first_not_of("0123456789") == std::string::npos;
}

/// Whether a stage that is stored at the root moves down rows of a number that is not known, in
/// memory for a number that is.
bool is_folded(const Program& program, const weft::Module& module, const std::string& name,
               const weft::AnyPlan& plan) {
  const auto stage = std::ranges::find(program.stages, name, &Stage::name);
  if (stage == program.stages.end() || stage->shape.empty() || program.dims[0].is_static ||
      stage->shape[0].operands.empty() || stage->shape[0].operands[0] != dim(0)) {
    return false;
  }
  return std::ranges::any_of(module.only().buffers(), [&](const weft::ir::Buffer& buffer) {
    return buffer.name() == name && is_number(buffer.extents()[0]) &&
           !is_number(inferred_region(plan, name, program.target)[0].min);
  });
}

}  // namespace

Features features_of(const Program& program, const weft::Module& module) {
  Survey survey;
  survey.survey_program(program);
  weft::Schedule schedule(program.target);
  define(program, schedule);
  survey.features.merge(attempt_schedule(program, schedule));
  bind_the_rest(schedule);
  const weft::AnyPlan plan = [&](weft::Schedule& s) {
    define(program, s);
    weft::Trace(schedule).replay(s);
  };
  bool has_variants = false;
  int windows = 0;
  int folded = 0;
  for (const weft::detail::TraceStep& step : record_steps(weft::detail::state_of(schedule))) {
    has_variants = has_variants || step.primitive == Primitive::begin_variant;
    if (step.primitive != Primitive::end_variant) {
      survey.survey_call(step);
    }
    windows +=
        step.primitive == Primitive::store_root || step.primitive == Primitive::store_at ? 1 : 0;
    if (step.primitive == Primitive::store_root && !has_variants) {
      folded += is_folded(program, module, step.stage.name, plan) ? 1 : 0;
    }
  }
  survey.survey_windows(windows, folded);
  survey.survey_launches(program.target.is_gpu() ? to_string(module) : "");
  return survey.features;
}

Features all_features() {
  Survey survey{{"group"}, true};
  const Node read{Node::Kind::bordered};
  const Node reduction{Node::Kind::reduce, DataType::int32, 0, Op::constant, {read, {}, {}, {}}};
  Program program;
  program.stages = {{Stage::Kind::input, "", {}, {{}}},
                    {Stage::Kind::compute, "", {}, {{.value = reduction, .is_output = true}, {}}}};
  survey.survey_program(program);
  survey.survey_statement({});
  survey.survey_call({});
  survey.survey_windows(0, 0);
  survey.survey_launches("");
  return survey.features;
}

}  // namespace fuzz
