// `profile` and the page. No test here depends on how long anything takes.
#include <chrono>
#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include <weft/explain.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto x = placeholder<float>("x", n);

ProfileOptions quickly() {
  return {.jit = harness::jit_options(), .duration = std::chrono::milliseconds(5)};
}

}  // namespace

TEST_CASE("profile leaves its arguments as one call does") {
  const auto more = compute("more", shape(n), [](auto i) { return x(i) + 1; });
  const auto plan = [&](Schedule& s) { s.args(inout(x, more)); };
  std::vector<float> values(5000, 2);
  const KernelReport report = profile(plan, {view(values)}, quickly());
  CHECK(values == std::vector<float>(5000, 3));
  CHECK(report.dims == DimValues{{"n", 5000}});
  const Measurement measured = report.measured.value_or(Measurement{});
  CHECK(measured.gflops * measured.seconds == Approx(5000e-9));
  CHECK(measured.peak_gflops > 0);
  CHECK(measured.peak_gigabytes_per_second > 0);
  CHECK_THAT(to_string(report), says("measured") && says("GB/s"));

  std::vector<double> wrong(5);
  CHECK_THROWS_WITH(profile(plan, {view(wrong)}, quickly()), says("double"));
}

TEST_CASE("profile leaves the other outputs of an update as one call does") {
  const auto count = placeholder<float>("count");
  const auto next = compute("next", shape(), [&] { return count() + 1; });
  const auto scaled = compute("scaled", shape(n), [&](auto i) { return x(i) * count(); });
  const auto plan = [&](Schedule& s) { s.args(x, inout(count, next), scaled); };
  const std::vector<float> values(3, 2);
  std::vector<float> counts{5};
  std::vector<float> results(3);
  static_cast<void>(profile(plan, {view(values), view(counts), view(results)}, quickly()));
  CHECK(counts[0] == 6);
  CHECK(results == std::vector<float>(3, 10));
}

TEST_CASE("profile reports the variant that a scalar argument chooses") {
  const auto gain = scalar<float>("gain");
  const auto scaled = compute("scaled", shape(n), [&](auto i) { return x(i) * gain; });
  const auto out = compute("out", shape(n), [&](auto i) { return scaled(i) + 1; });
  const auto plan = [&](Schedule& s) {
    s.args(x, gain, out);
    s.specialize(gain > 1.0F, [&] { s[scaled].compute_inline(); });
  };
  std::vector<float> values(8);
  std::vector<float> results(8);
  const auto place_for = [&](float number) {
    return profile(plan, {view(values), number, view(results)}, quickly()).stages[0].place;
  };
  CHECK(place_for(2) == "inlined");
  CHECK(place_for(1) == "root");
}

TEST_CASE("a scan's update may be the second output of its stage") {
  const auto rows = placeholder<float>("rows", n, 4);
  const auto state = placeholder<float>("state", n, 4);
  const auto first = compute("first", shape(1, 4), [&](auto, auto i) { return rows(0, i); });
  const auto step = compute("step", shape(n, 4), [&](auto t, auto i) {
    return std::tuple{rows(t, i), state(t - 1, i) + rows(t, i)};
  });
  const auto sums = scan("sums", first, std::get<1>(step), state);
  CHECK(explain([&](Schedule& s) { s.args(rows, sums); }).stages.back().name == "sums");
}

TEST_CASE("names stay text in the table and in the page") {
  const auto odd = compute("</pre><script>\x1b[2J", shape(n), [](auto i) { return x(i) * 2; });
  const KernelReport report = explain([&](Schedule& s) { s.args(x, odd); });
  CHECK_THAT(to_string(report), !says("\x1b"));
  CHECK_THAT(to_html(report, harness::jit_options()),
             !says("<script>") && says("&#60;script&#62;") && says("<svg") && says("Assembly"));
}

TEST_CASE("a page replaces only a page of Weft's") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const auto path = directory.path() / "report.html";
  const KernelReport report = explain(
      [](Schedule& s) { s.args(x, compute("twice", shape(n), [](auto i) { return x(i) * 2; })); });
  write_html(report, path, harness::jit_options());
  write_html(report, path, harness::jit_options());
  CHECK_THAT(detail::read_file(path), says("twice"));
  detail::write_file(path, "<p>mine</p>");
  CHECK_THROWS_WITH(write_html(report, path), says("which Weft did not write"));
  CHECK(detail::read_file(path) == "<p>mine</p>");
}
