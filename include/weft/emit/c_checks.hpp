// The source text of the argument checks that an exported function makes: types, shapes, strides
// and overlap. An export cannot include Weft's headers, so this repeats what abi/ does for C++
// callers, and a test holds the two to the same verdicts. It needs no C++ library.
#pragma once

#include <iterator>
#include <string>
#include <string_view>

#include <weft/ir/view.hpp>
#include <weft/support/text.hpp>

namespace weft::detail::c {

/// What `argument_checks` needs to know of the element types. It comes before them.
inline std::string type_queries() {
  std::string sizes;
  std::string names;
  for (const Type type : types) {
    sizes += join({", ", size_of(type)});
    names += join({", \"", name_of(type), "\""});
  }
  return join({"namespace weft_call {\nnamespace {\n\n",
               "int64_t element_size(int32_t type) {\n  const int64_t sizes[] = {0", sizes,
               "};\n  return sizes[type];\n}\n\n",
               "const char* type_name(int32_t type) {\n  const char* const names[] = {\"unknown\"",
               names, "};\n  return names[type > 0 && type <= ", std::ssize(types),
               " ? type : 0];\n}\n\n}  // namespace\n}  // namespace weft_call\n\n"});
}

inline constexpr std::string_view argument_checks = R"(namespace weft_call {
namespace {

const int64_t max_extent = int64_t{1} << 48;
const int64_t max_bytes = int64_t{1} << 59;
const int max_rank = 32;

int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
int64_t absolute(int64_t a) { return a < 0 ? -a : a; }

bool is_written(const weft_parameter& parameter) { return parameter.kind == 1 || parameter.kind == 4; }

template <class... Figures>
int reject(int status, char* message, const char* name, const char* cause, Figures... figures) {
  const int used = __builtin_snprintf(message, 512, "argument %.400s: ", name);
  __builtin_snprintf(message + used, 512, cause, figures..., "");
  return status;
}

// Whether a sum of steps, each taken at most `most` times, can equal a total. In doubt, it can.
struct Steps {
  struct Term {
    int64_t step, most, reach_below;
  };

  Term terms[2 * max_rank + 2];
  int count = 0;
  int budget = 1 << 20;

  void add(int64_t step, int64_t most) {
    if (step == 0 || most == 0) return;
    int position = count++;
    for (; position > 0 && terms[position - 1].step > absolute(step); --position) {
      terms[position] = terms[position - 1];
    }
    terms[position] = {absolute(step), most, 0};
  }

  bool reach(int64_t total) {
    int kept = 0;
    int64_t below = 0;
    for (int i = 0; i < count; ++i) {
      const Term term = terms[i];
      Term& last = terms[kept > 0 ? kept - 1 : 0];
      if (kept > 0 && term.step % last.step == 0 && term.step / last.step <= last.most + 1) {
        last.most += term.most * (term.step / last.step);
      } else {
        terms[kept++] = {term.step, term.most, below};
      }
      below += term.step * term.most;
    }
    return total >= 0 && search(kept - 1, total);
  }

  bool search(int position, int64_t total) {
    if (position < 0 || budget <= 0) return total == 0 || budget <= 0;
    const Term& term = terms[position];
    for (int64_t x = lesser(term.most, total / term.step);
         x >= 0 && total - x * term.step <= term.reach_below; --x) {
      --budget;
      if (search(position - 1, total - x * term.step)) return true;
    }
    return false;
  }
};

// An argument with its strides filled in, and the bytes that it spans, counted from its data.
struct View {
  weft_tensor tensor;
  int64_t dense_strides[max_rank];
  int64_t low, high;
  bool empty;

  void add_steps(Steps& steps) const {
    const int64_t element = element_size(tensor.type);
    steps.add(1, element - 1);
    for (int i = 0; i < tensor.rank; ++i) {
      if (tensor.extents[i] > 1) steps.add(tensor.strides[i] * element, tensor.extents[i] - 1);
    }
  }

  bool overlaps(const View& other) const {
    const int64_t distance = int64_t(uintptr_t(other.tensor.data) - uintptr_t(tensor.data));
    if (empty || other.empty || distance > high - other.low || distance < low - other.high) {
      return false;
    }
    Steps steps;
    add_steps(steps);
    other.add_steps(steps);
    return steps.reach(distance + other.high - low);
  }

  bool overlaps_itself() const {
    int64_t after = 0;
    for (int i = tensor.rank - 1; i >= 0; --i) {
      if (tensor.extents[i] == 1) continue;
      Steps steps;
      steps.add(tensor.strides[i], tensor.extents[i] - 2);
      for (int k = i + 1; k < tensor.rank; ++k) {
        steps.add(tensor.strides[k], 2 * (tensor.extents[k] - 1));
      }
      if (steps.reach(after - absolute(tensor.strides[i]))) return true;
      after += absolute(tensor.strides[i]) * (tensor.extents[i] - 1);
    }
    return false;
  }
};

int check_shape(const weft_parameter& parameter, const weft_tensor* given, View& view,
                char* message) {
  const char* name = parameter.name;
  if (!given) return reject(WEFT_ERROR_TYPE, message, name, "it is null; pass a weft_tensor");
  if (given->type != parameter.type) {
    return reject(WEFT_ERROR_TYPE, message, name, "its elements must be %s, but the view's are %s",
                  type_name(parameter.type), type_name(given->type));
  }
  if (given->rank != parameter.rank) {
    return reject(WEFT_ERROR_SHAPE, message, name, "it has rank %d, but the view has rank %d",
                  parameter.rank, given->rank);
  }
  if (given->rank > 0 && !given->extents) {
    return reject(WEFT_ERROR_SHAPE, message, name, "its extents are null");
  }
  if (parameter.kind == 3 && uint64_t(*(const int64_t*)given->data) > uint64_t(max_extent)) {
    return reject(WEFT_ERROR_SHAPE, message, name, "a dim is a whole number from 0 to 2^48");
  }
  view.tensor = *given;
  view.tensor.strides = given->strides ? given->strides : view.dense_strides;
  if (given->data) {
    view.tensor.data =
        (const void*)(uintptr_t(given->data) + uintptr_t(parameter.offset * element_size(given->type)));
  }
  view.empty = parameter.kind == 2 || parameter.kind == 3;
  int64_t stride = 1;
  for (int i = given->rank - 1; i >= 0; --i) {
    const long long extent = given->extents[i];
    if (extent < 0 || extent > max_extent) {
      return reject(WEFT_ERROR_SHAPE, message, name,
                    "extent %d is %lld, but must be from 0 to 2^48", i, extent);
    }
    view.empty = view.empty || extent == 0;
    view.dense_strides[i] = stride;
    if (__builtin_mul_overflow(stride, extent, &stride)) stride = max_bytes;
  }
  return WEFT_OK;
}

int check_layout(const weft_parameter& parameter, View& view, char* message) {
  const weft_tensor& tensor = view.tensor;
  const char* name = parameter.name;
  if (view.empty) return WEFT_OK;
  const int64_t element = element_size(tensor.type);
  const uintptr_t given = uintptr_t(tensor.data) - uintptr_t(parameter.offset * element);
  if (tensor.data && given % uintptr_t(parameter.alignment) != 0) {
    return reject(WEFT_ERROR_LAYOUT, message, name, "its pointer must be a multiple of %lld bytes",
                  static_cast<long long>(parameter.alignment));
  }
  view.low = 0;
  view.high = element - 1;
  for (int i = 0; i < tensor.rank; ++i) {
    int64_t reach;
    if (__builtin_mul_overflow(tensor.strides[i], (tensor.extents[i] - 1) * element, &reach) ||
        reach > max_bytes - view.high || reach < -max_bytes - view.low) {
      return reject(WEFT_ERROR_LAYOUT, message, name,
                    "its extents and strides describe more memory than can be addressed");
    }
    (reach < 0 ? view.low : view.high) += reach;
  }
  const int last = tensor.rank - 1;
  if (last >= 0 && !parameter.has_free_last_stride && tensor.extents[last] > 1 &&
      tensor.strides[last] != 1) {
    return reject(WEFT_ERROR_LAYOUT, message, name, "its last stride is %lld, but must be 1",
                  static_cast<long long>(tensor.strides[last]));
  }
  if (!tensor.data) {
    return reject(WEFT_ERROR_LAYOUT, message, name, "the pointer is null, but the view is not empty");
  }
  if (is_written(parameter) && view.overlaps_itself()) {
    return reject(WEFT_ERROR_LAYOUT, message, name,
                  "its strides make elements of the output share memory");
  }
  return WEFT_OK;
}

int check_memory(const weft_kernel& kernel, View* views, void* workspace, int64_t bytes,
                 char* message) {
  const int64_t one = 1;
  const View scratch = {{workspace, WEFT_BOOL, 1, &bytes, &one}, {}, 0, bytes - 1,
                        !workspace || bytes == 0};
  for (int i = 0; i < kernel.parameter_count; ++i) {
    if (const int status = check_layout(kernel.parameters[i], views[i], message)) return status;
    if (views[i].overlaps(scratch)) {
      return reject(WEFT_ERROR_LAYOUT, message, kernel.parameters[i].name,
                    "it overlaps the workspace; give the workspace memory of its own");
    }
  }
  for (int i = 0; !(kernel.traits & 2) && i < kernel.parameter_count; ++i) {
    for (int k = 0; k < i; ++k) {
      const int output = is_written(kernel.parameters[i]) ? i : k;
      if (is_written(kernel.parameters[output]) && views[i].overlaps(views[k])) {
        return reject(WEFT_ERROR_LAYOUT, message, kernel.parameters[output].name,
                      "this output overlaps argument %s; give it memory of its own",
                      kernel.parameters[output == i ? k : i].name);
      }
    }
  }
  return WEFT_OK;
}

// Checks the kinds and the extents, and gives the bytes of the two parts of the workspace.
int measure(const weft_kernel& kernel, const weft_tensor* const* given, View* views,
            weft_tensor* arguments, int64_t* parts, char* message) {
  message[0] = 0;
  for (int i = 0; i < kernel.parameter_count; ++i) {
    if (const int status = check_shape(kernel.parameters[i], given[i], views[i], message)) {
      return status;
    }
    arguments[i] = views[i].tensor;
  }
  return kernel.measure(arguments, parts, message);
}

int check_workspace(const void* workspace, size_t got, int64_t need, char* message) {
  if (!workspace || uint64_t(need) <= got) return WEFT_OK;
  __builtin_snprintf(message, 1024, "the workspace has too few bytes: got %zu, need %zu", got,
                     size_t(need));
  return WEFT_ERROR_WORKSPACE;
}

}  // namespace
}  // namespace weft_call

)";

}  // namespace weft::detail::c
