/* Calls the export of vector_add_plan.hpp, in this process and then in a child and a grandchild.
 * The tests build it with the header of version 1 of the interface, whichever library it calls. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "add.h"

enum { count = 20000 };

static void call(void) {
  static float term[count];
  static float sum[count];
  const int64_t extent = count;
  const weft_tensor in = {term, WEFT_FLOAT32, 1, &extent, NULL};
  const weft_tensor out = {sum, WEFT_FLOAT32, 1, &extent, NULL};
  weft_context context = WEFT_CONTEXT_INIT;
  size_t bytes = 0;
  term[count - 1] += 1;
  printf("%d ", add_workspace_bytes(&in, 2, &in, &out, &bytes, NULL));
  printf("%d ", add(&in, 2, &in, &out, &context));
  printf("%g [%s]\n", sum[count - 1], context.message);
  fflush(stdout);
}

int main(void) {
  for (int generation = 0; generation < 3; ++generation) {
    int status = 0;
    alarm(60);
    call();
    if (fork() != 0) {
      return wait(&status) < 0 || status != 0;
    }
  }
  return 0;
}
