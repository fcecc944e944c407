// Saved modules and traces: they load whole, or not at all.
#include <cmath>
#include <filesystem>
#include <string>

#include <weft/dsl/steps.hpp>
#include <weft/ops/attention.hpp>
#include <weft/support/files.hpp>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const std::size_t position = text.find(from);
  REQUIRE(position != std::string::npos);
  return text.replace(position, from.size(), to);
}

}  // namespace

TEST_CASE("a module loads as it was saved, with any names and attributes") {
  const std::string odd("q\"\n*/\xff\0é", 9);
  const auto plan = [&](Schedule& s) { s.args(compute(odd, shape(2), [](auto) { return NAN; })); };
  Module module = lower(gemm_plan<float>, "gemm");
  module.add(lower(plan, odd).only().with_attribute(odd, odd).with_attribute("x", -HUGE_VAL));
  module.add(
      lower(blur::plan, "blur").only().with_attribute("n", INT64_MIN).with_attribute("b", false));

  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  save(module, directory.path() / "a module.json");
  const Module loaded = load_module(directory.path() / "a module.json");
  CHECK(structural_equal(loaded, module));
  CHECK(to_string(loaded) == to_string(module));
  CHECK(loaded[odd].parameters()[0].name == odd);
}

TEST_CASE("files of version 1 load, and give the reference answer") {
  const std::filesystem::path saved = WEFT_TEST_DIR "/text/version1";
  const harness::Values sizes{{"M", 7}, {"N", 19}, {"K", 11}};
  const harness::Lowered gemm(gemm_plan<float>);
  CHECK(gemm.agrees(interpret(load_module(saved / "gemm.module.json")), sizes));

  const Trace trace = load_trace(saved / "gemm.trace.json");
  const auto plan = [&](Schedule& s) {
    const auto A = placeholder<float>("A", dim("M"), dim("K"));
    const auto B = placeholder<float>("B", dim("K"), dim("N"));
    const auto k = reduce_axis("k", dim("K"));
    s.args(A, B, compute("C", shape(dim("M"), dim("N")), [&](auto i, auto j) {
             return sum(A(i, k) * B(k, j), k);
           }));
    trace.replay(s);
  };
  CHECK(trace.size() == 13);
  CHECK(gemm.agrees(interpret(plan), sizes));
}

TEST_CASE("a module of version 2 loads, with its shuffles and machine operations") {
  const std::filesystem::path saved = WEFT_TEST_DIR "/text/version2/pixels.module.json";
  const harness::Lowered swapped([](Schedule& s) {
    const auto in = placeholder<std::uint8_t>("in", dim("n"), 2);
    const auto out = compute("out", in.shape(), [=](auto x, auto c) {
      return saturating_add(in(x, 1 - c), cast<std::uint8_t>(x));
    });
    s.args(in, out);
  });
  CHECK(swapped.agrees(interpret(load_module(saved)), {{"n", 70}}, harness::dense));

  const std::string json = to_json(load_module(saved));
  CHECK_THROWS_WITH(module_from_json(replaced(json, "saturating_add_u8", "nothing")),
                    says("no machine operation of that name"));
  CHECK_THROWS_WITH(module_from_json(replaced(json, "\"0 1 2 3 ", "\"0 1); 3 ")),
                    says("do not fit together"));
}

TEST_CASE("a wrong module is refused, with the place") {
  const std::string json = to_json(lower(blur::plan, cpu::generic()));
  const auto check = [](const std::string& text, const char* reason) {
    CHECK_THROWS_WITH(module_from_json(text), says(reason));
  };
  check("", "it is not JSON");
  check(json.substr(0, json.size() / 2), "it is not JSON");
  check(std::string(100'000, '[') + std::string(100'000, ']'), "expected an object");
  check(std::string((std::size_t{64} << 20U) + 1, ' '), "larger than 64 MiB");
  check(to_json(trace_of(blur::plan)), "expected weft.module, but found weft.trace");
  check(replaced(json, "\"version\": 2", "\"version\": 3"), "load it with a newer Weft");
  check(replaced(json, R"("op":"add")", R"("op":"plus")"), "].op: expected one of constant,");
  check(replaced(json, R"("op":"add")", R"("op":"select","guards":true)"),
        "wrong number of operands");
  check(replaced(json, "\"operands\":[0]", "\"operands\":[900]"),
        "no earlier expression number 900");
  check(replaced(json, R"("kind":"output")", R"("kind":"input")"), "it writes to the input by");
  check(replaced(json, R"("storage":"task_workspace")", R"("storage":"stack")"),
        "bx is on the stack");
  CHECK_THROWS_WITH(load_module("/no such/file.json"),
                    says("cannot read /no such/file.json: No such file"));
}

TEST_CASE("a small file cannot stand for a huge or a deep program") {
  const std::string json = to_json(lower(blur::plan, cpu::generic()));
  const std::size_t key = json.find("\"body\": ");
  const std::string body = json.substr(key, json.find(',', key) - key);
  const auto blocks = [&](int count, int copies) {
    int last = std::stoi(body.substr(body.find(' ')));
    std::string rows;
    for (int i = 0; i < count; ++i, ++last) {
      const std::string child = std::to_string(last);
      rows += R"(,{"kind":"block","children":[)" + child + (copies == 2 ? "," + child : "") + "]}";
    }
    return replaced(replaced(json, "\n   ]\n  }", rows + "]}"), body,
                    "\"body\": " + std::to_string(last));
  };
  CHECK(module_from_json(blocks(3, 2)).size() == 1);
  CHECK_THROWS_WITH(module_from_json(blocks(60, 2)), says("has more than 2097152 nodes"));
  CHECK_THROWS_WITH(module_from_json(blocks(5000, 1)), says("nested more than 512 deep"));
}

TEST_CASE("a wrong trace is refused, with the place") {
  const std::string json = to_json(trace_of(blur::plan));
  CHECK_THROWS_WITH(trace_from_json(replaced(json, "[32]", "[32,2]")),
                    says("steps[0].factors: its primitive takes 1 of them"));
  CHECK_THROWS_WITH(trace_from_json(replaced(json, "[32]", "[3.5]")),
                    says("expected a whole number"));
  CHECK_THROWS_WITH(trace_from_json(replaced(json, "\"step\":0", "\"step\":2")),
                    says("no earlier step number 2"));
  CHECK_THROWS_WITH(trace_from_json(replaced(json, "0,\"step\":0", "2,\"step\":0")),
                    says("makes no loop number 2"));
}

TEST_CASE("a save that fails says why") {
  CHECK_THROWS_WITH(save(trace_of(blur::plan), "/dev/full"), says("the disk is full"));
  CHECK_THROWS_WITH(save(lower(blur::plan), "/no such/file.json"), says("/no such: No such file"));
}

TEST_CASE("a trace of version 2 loads, with its online softmax") {
  const auto Q = placeholder<float16>("Q", 4, 16);
  const auto K = placeholder<float16>("K", 7, 16);
  const auto out = ops::attention(Q, K, K);
  const auto by_steps = steps::args(Q, K, out) | steps::on(out, steps::online_softmax(2, 3));
  const auto replayed = [&](Schedule& s) {
    s.args(Q, K, out);
    load_trace(WEFT_TEST_DIR "/text/version2/attention.trace.json").replay(s);
  };
  CHECK(structural_equal(lower(replayed), lower(by_steps)));
}
