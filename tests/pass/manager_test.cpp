// Passes, contexts and instruments, on an IR that has nothing to do with loops.
#include <algorithm>
#include <barrier>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/jit.hpp>
#include <weft/text/difference.hpp>

#include "harness/catch.hpp"

using namespace weft;

namespace {

using Words = std::vector<std::string>;

/// A module is its lines. One that says "bad" is not valid.
struct Poem {
  Words lines{};

  friend std::string to_string(const Poem& poem) {
    std::string text;
    for (const std::string& line : poem.lines) {
      text += line + '\n';
    }
    return text;
  }

  friend void verify(const Poem& poem) {
    if (std::ranges::count(poem.lines, "bad") > 0) {
      throw Error("a line is bad");
    }
  }
};

/// Adds its name as a line.
Pass adding(const PassInfo& info) {
  return module_pass<Poem>(info, [name = info.name](Poem poem) {
    poem.lines.push_back(name);
    return poem;
  });
}

Pass throwing() {
  return module_pass<Poem>({"throws"},
                           [](const Poem&) -> Poem { throw std::logic_error("in a pass"); });
}

/// Writes each event in `log`, and throws at the one that is `fatal`.
struct Recorder {
  Words& log;
  std::string id;
  std::string vetoed{};
  std::string fatal{};

  void note(const std::string& event) const {
    log.push_back(event + ' ' + id);
    if (event == fatal) {
      throw std::logic_error("in " + event);
    }
  }

  void enter_pass_ctx() const { note("enter"); }
  void exit_pass_ctx() const { note("exit"); }
  void run_before_pass(const AnyModule& /*any*/, const PassInfo& /*info*/) const { note("before"); }
  void run_after_pass(const AnyModule& /*any*/, const PassInfo& /*info*/) const { note("after"); }

  bool should_run(const AnyModule& /*any*/, const PassInfo& info) const {
    note("should_run");
    return info.name != vetoed;
  }
};

Pass noting(Words& log, const PassInfo& info) {
  return module_pass<Poem>(info, [&log, name = info.name](const Poem& poem) {
    log.push_back(name);
    return poem;
  });
}

/// Keeps passes registered for as long as it lives.
class Registered {
 public:
  explicit Registered(std::vector<Pass> passes) : passes_(std::move(passes)) {
    for (const Pass& pass : passes_) {
      register_pass(pass);
    }
  }

  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;

  ~Registered() {
    for (const Pass& pass : passes_) {
      unregister_pass(pass.info().name);
    }
  }

 private:
  std::vector<Pass> passes_;
};

}  // namespace

TEST_CASE("instruments hear of each event in their order") {
  Words log;
  {
    const PassContext context({.instruments = {Recorder{log, "1"}, Recorder{log, "2"}}});
    Sequential{noting(log, {"a"}), noting(log, {"b"})}(Poem{});
  }
  CHECK(log == Words{"enter 1", "enter 2", "should_run 1", "should_run 2", "before 1", "before 2",
                     "a", "after 1", "after 2", "should_run 1", "should_run 2", "before 1",
                     "before 2", "b", "after 1", "after 2", "exit 1", "exit 2"});
}

TEST_CASE("any one instrument can veto a pass, unless it is required") {
  for (const bool is_first : {true, false}) {
    Words log;
    const PassContext context({.instruments = {Recorder{log, "1", is_first ? "a" : ""},
                                               Recorder{log, "2", is_first ? "" : "a"}}});
    log.clear();
    CHECK(adding({"a"})(Poem{}).lines.empty());
    CHECK(log == Words{"should_run 1", "should_run 2"});
  }
  Words log;
  const Registered registered({adding({"a"})});
  const Recorder against{log, "1", "a"};
  {
    const PassContext context({.required_passes = {"a"}, .instruments = {against}});
    CHECK(get_pass("a")(Poem{}).lines == Words{"a"});
  }
  CHECK(log == Words{"enter 1", "before 1", "after 1", "exit 1"});
  const PassContext context({.instruments = {against}});
  CHECK(adding({"b", 0, {"a"}})(Poem{}).lines == Words{"a", "b"});
  CHECK(adding({.name = "a", .is_essential = true})(Poem{}).lines == Words{"a"});
}

TEST_CASE("a sequence runs the passes that the context enables") {
  const Sequential all{adding({"zero"}), Sequential({"inner", 1}, {adding({"two", 2})}),
                       adding({"three", 3}), adding({"needed", 9, {}, true})};
  const auto run = [&](PassSettings settings) {
    const PassContext context(std::move(settings));
    return all(Poem{}).lines;
  };
  CHECK(all(Poem{}).lines == Words{"zero", "two", "needed"});
  CHECK(run({.opt_level = 0}) == Words{"zero", "needed"});
  CHECK(run({.opt_level = 3, .disabled_passes = {"inner"}}) == Words{"zero", "three", "needed"});
  CHECK(run({.opt_level = 1, .required_passes = {"three"}}) == Words{"zero", "three", "needed"});
  CHECK_THROWS_WITH(run({.disabled_passes = {"needed"}}), says("needed cannot be disabled"));
  CHECK_THROWS_WITH(run({.required_passes = {"a"}, .disabled_passes = {"a"}}), says("both"));
  CHECK_THROWS_WITH(run({.opt_level = -1}), says("levels count from 0"));
  CHECK(adding({"three", 3})(Poem{}).lines == Words{"three"});
}

TEST_CASE("passes are found by name, and so are those that they require") {
  const Registered registered(
      {adding({"first"}), adding({"second", 0, {"first"}}), adding({"circular", 0, {"circular"}})});
  CHECK(adding({"third", 0, {"second"}})(Poem{}).lines == Words{"first", "second", "third"});
  CHECK(std::ranges::count(list_passes(), "second") == 1);
  CHECK_THROWS_WITH(get_pass("secnod"), says("no pass named secnod; the nearest is second"));
  CHECK_THROWS_WITH(register_pass(adding({"first"})), says("registered already"));
  CHECK_THROWS_WITH(register_pass(Sequential{}), says("needs a name"));
  CHECK_THROWS_WITH(adding({}), says("needs a name"));
  CHECK_THROWS_WITH(unregister_pass("flatten"), says("one of lowering's"));
  CHECK_THROWS_WITH(get_pass("circular")(Poem{}), says("see that none requires or runs itself"));
  CHECK_THROWS_WITH(get_pass("flatten")(Poem{}), says("for another type of module"));
  register_pass(adding({"first", 7}), IfTaken::replace);
  CHECK(get_pass("first").info().opt_level == 7);
  const PassContext context({.disabled_passes = {"first"}});
  CHECK_THROWS_WITH(get_pass("second")(Poem{}), says("first is disabled, but second requires it"));
}

TEST_CASE("an instrument is a subclass, or any object with some of the hooks") {
  struct Subclass : PassInstrument {
    int count = 0;

   private:
    void run_after_pass(const AnyModule& /*any*/, const PassInfo& /*info*/) override { ++count; }
  };
  struct OnPoems {
    std::size_t lines = 0;
    void run_after_pass(const Poem& poem, const PassInfo& /*info*/) { lines += poem.lines.size(); }
  };
  struct OnLoops {
    static bool should_run(const Module& /*module*/, const PassInfo& /*info*/) { return false; }
  };
  static_assert(!Instrument<Poem>);
  const auto shared = std::make_shared<Subclass>();
  OnPoems on_poems;
  const PassContext context({.instruments = {shared, on_poems, OnLoops{}}});
  Sequential{adding({"a"}), adding({"b"})}(Poem{});
  CHECK(shared->count == 2);
  CHECK(on_poems.lines == 3);
}

TEST_CASE("what is entered is exited, whatever throws, and the outer context comes back") {
  const PassContext outer({.opt_level = 7});
  const auto events = [&](const char* fatal, const Pass& pass) {
    Words log;
    const auto run = [&] {
      const PassContext inner(
          {.instruments = {Recorder{log, "1"}, Recorder{log, "2", "", fatal}, Recorder{log, "3"}}});
      pass(Poem{});
    };
    CHECK_THROWS_AS(run(), std::logic_error);
    CHECK(&PassContext::current() == &outer);
    std::erase_if(log, [](const std::string& event) { return !event.starts_with('e'); });
    return log;
  };
  const Words all{"enter 1", "enter 2", "enter 3", "exit 1", "exit 2", "exit 3"};
  CHECK(events("enter", adding({"a"})) == Words{"enter 1", "enter 2", "exit 1"});
  for (const char* fatal : {"should_run", "before", "after", "exit"}) {
    CHECK(events(fatal, adding({"a"})) == all);
  }
  CHECK(events("", throwing()) == all);
  CHECK(events("exit", throwing()) == all);
}

TEST_CASE("overriding exits the old instruments and enters the new") {
  Words log;
  {
    const PassContext context({.instruments = {Recorder{log, "1"}}});
    PassContext::current().override_instruments({Recorder{log, "2"}});
    adding({"a"})(Poem{});
    CHECK_THROWS(PassContext::current().override_instruments(
        {Recorder{log, "3"}, Recorder{log, "4", "", "enter"}}));
    adding({"a"})(Poem{});
  }
  CHECK(log == Words{"enter 1", "exit 1", "enter 2", "should_run 2", "before 2", "after 2",
                     "exit 2", "enter 3", "enter 4", "exit 3"});
  log.clear();
  const PassContext context({.instruments = {Recorder{log, "1"}}});
  module_pass<Poem>({"removes"}, [](const Poem& poem) {
    PassContext::current().override_instruments({});
    return poem;
  })(Poem{});
  CHECK(log == Words{"enter 1", "should_run 1", "before 1", "exit 1"});
}

TEST_CASE("each thread has contexts of its own") {
  const PassContext outer({.opt_level = 7});
  std::barrier both(2);
  std::vector<int> seen(4);
  const auto work = [&](int level) {
    seen[level] = PassContext::current().opt_level();
    const PassContext context({.opt_level = level});
    both.arrive_and_wait();
    seen[level + 2] = PassContext::current().opt_level();
    both.arrive_and_wait();
  };
  std::thread other(work, 0);
  work(1);
  other.join();
  CHECK(seen == std::vector{2, 7, 0, 1});
}

TEST_CASE("contexts can end in any order") {
  const PassContext& before = PassContext::current();
  std::optional<PassContext> first(std::in_place, PassSettings{.opt_level = 5});
  {
    const PassContext second(PassSettings{.opt_level = 6});
    first.reset();
    CHECK(PassContext::current().opt_level() == 6);
  }
  CHECK(&PassContext::current() == &before);
}

TEST_CASE("options are registered and typed") {
  register_config("poem.width", 1.5, "How wide it is.", IfTaken::replace);
  const auto listed = list_configs();
  const auto found = std::ranges::find(listed, "poem.width", &ConfigInfo::name);
  REQUIRE(found != listed.end());
  CHECK(found->type + ' ' + to_string(found->default_value) + ' ' + found->meaning ==
        "double 1.5 How wide it is.");
  CHECK(PassContext::current().config<double>("poem.width") == 1.5);
  const PassContext context({.config = {{"poem.width", 3}}});
  CHECK(context.config<double>("poem.width") == 3);
  CHECK_THROWS_WITH(context.config<bool>("poem.width"), says("has the type double"));
  CHECK_THROWS_WITH(register_config("poem.width", 2, ""), says("registered already"));

  const auto refused = [](const char* name, const ConfigValue& value, const char* reason) {
    CHECK_THROWS_WITH(PassContext({.config = {{name, value}}}), says(reason));
  };
  refused("lower.vectorise", false, "the nearest is lower.vectorize");
  refused("tir.disable_vectorize", true, "the nearest is lower.vectorize");
  refused("check_bounds", true, "the nearest is lower.check_bounds");
  refused("lower.vectorize", 0, "type bool, but is given the int64 0; the nearest is false");
  refused("poem.width", "2.5", "given the string \"2.5\"; the nearest is 2.5");
  CHECK(&PassContext::current() == &context);
}

TEST_CASE("the timer nests passes, and forgets them when it is removed") {
  const PassTimer empty;
  CHECK(empty.render().empty());
  PassTimer timer;
  const PassContext context({.instruments = {timer}});
  CHECK_THROWS(Sequential({"broken"}, {throwing()})(Poem{}));
  const Sequential passes({"outer"}, {adding({"a"}), Sequential({"inner"}, {adding({"b c"})})});
  passes(Poem{});
  const std::vector<PassTime> times = timer.times();
  Words rows;
  for (const PassTime& time : times) {
    rows.push_back(std::to_string(time.depth) + time.name + (time.is_finished ? "" : "!"));
  }
  REQUIRE(rows == Words{"0broken!", "1throws!", "0outer", "1a", "1inner", "2b c"});
  CHECK(times[2].own_seconds ==
        times[2].total_seconds - (times[3].total_seconds + times[4].total_seconds));
  CHECK_THAT(timer.render(), says("own ms  total ms\n") && says("\n    \"b c\"  "));
  PassContext::current().override_instruments({});
  passes(Poem{});
  CHECK(timer.render().empty());
}

TEST_CASE("the printers show the IR, or what has changed in it") {
  std::ostringstream out;
  const PassContext context(
      {.instruments = {print_before(out, {"a"}), print_after(out, {"b"}), print_changes(out)}});
  Sequential{adding({"a"}), adding({"b"}), Sequential({"nothing"}, {})}(Poem{{"title"}});
  CHECK(out.str() == R"(// before a
title
// changed by a
@@ line 2
+a
// after b
title
a
b
// changed by b
@@ line 3
+b
// unchanged by nothing
)");
  CHECK(detail::difference("a\nb\nc\nd\ne\n", "a\nx\nc\ne\nf\n") ==
        "@@ line 2\n-b\n+x\n@@ line 4\n-d\n@@ line 6\n+f\n");
}

TEST_CASE("the verifier names the pass that broke the IR") {
  const PassContext context({.instruments = {verify_each_pass()}});
  const Sequential passes({"all"}, {adding({"good"}), adding({"bad"}), adding({"later"})});
  CHECK_THROWS_WITH(passes(Poem{}), "the pass bad broke the IR: a line is bad");
  CHECK_THROWS_WITH(passes(Poem{{"bad"}}), says("was broken before the pass all"));
}
