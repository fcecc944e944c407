/* Calls an exported kernel from C, with no header or library of Weft. */
#include <stdio.h>

#include "filters.h"

int main(void) {
  float image[6][7];
  float blurred[4][5] = {{0}};
  for (int y = 0; y < 6; ++y) {
    for (int x = 0; x < 7; ++x) {
      image[y][x] = (float)(y + x);
    }
  }

  const int64_t image_extents[] = {6, 7};
  const int64_t right_extents[] = {4, 5};
  const int64_t wrong_extents[] = {3, 5};
  const weft_tensor in = {image, WEFT_FLOAT32, 2, image_extents, NULL};
  const weft_tensor out = {blurred, WEFT_FLOAT32, 2, right_extents, NULL};
  const weft_tensor too_short = {blurred, WEFT_FLOAT32, 2, wrong_extents, NULL};
  weft_context context = WEFT_CONTEXT_INIT;

  const int refusal = blur(&in, &too_short, &context);
  printf("with the wrong shape: status %d, \"%s\"\n", refusal, context.message);
  if (refusal != WEFT_ERROR_SHAPE || context.message[0] == '\0' || blurred[0][0] != 0) {
    return 1;
  }

  const int status = blur(&in, &out, &context);
  printf("with the right one: status %d, last element %g\n", status, blurred[3][4]);
  return status == WEFT_OK && blurred[3][4] == 9 * image[4][5] ? 0 : 1;
}
