// Tunes a convolution, and prints the best schedule as a header. If the log exists, the search
// resumes from it. Usage: tune_conv [--trials N] [--log FILE]
#include <charconv>
#include <iostream>
#include <string_view>

#include <weft/tune.hpp>

#include "conv_plan.hpp"

using namespace weft;

namespace {

bool read_option(std::string_view name, std::string_view value, tune::SearchOptions& options) {
  if (name == "--log") {
    options.log = value;
    return !value.empty();
  }
  const auto [end, error] = std::from_chars(value.begin(), value.end(), options.trials);
  return name == "--trials" && error == std::errc() && end == value.end() && options.trials > 0;
}

}  // namespace

int main(int argc, char** argv) {
  tune::SearchOptions options{.trials = 64};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !read_option(argv[i], argv[i + 1], options)) {
      std::cerr << "usage: tune_conv [--trials N] [--log FILE]\n";
      return 2;
    }
  }
  try {
    // The weights are constant, so the tuner may prepack them in any layout.
    const tune::SearchTask task(
        conv_definition,
        {.constants = {"weights"}, .layout_rewriting = tune::LayoutRewriting::beforehand});
    std::cerr << to_string(task);
    const tune::SearchResult result = tune::search(task, options);
    std::cout << tune::freeze(task, result.best,
                              {"tuned_conv", "conv_definition", "conv_plan.hpp"});
    return result.is_measured() ? 0 : 1;
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
