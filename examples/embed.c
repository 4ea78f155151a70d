/* Reads a handwritten digit. Usage: embed models/digits/model.tflite */
#include <stdio.h>
#include <weft.h>

int main(int argc, char** argv) {
  const char* seven = "..####.......#.......#....#####.....#.......#......#.......#....";
  float pixels[8 * 8], odds[10];
  for (int i = 0; i < 8 * 8; ++i) pixels[i] = seven[i] == '#';

  weft_model* model = NULL;
  weft_interpreter* reader = NULL;
  const int failed = weft_model_load_file(argc > 1 ? argv[1] : NULL, NULL, &model) ||
                     weft_interpreter_create(model, &reader) ||
                     weft_tensor_write(weft_input(reader, 0), pixels, sizeof pixels) ||
                     weft_run(reader) ||
                     weft_tensor_read(weft_output(reader, 0), odds, sizeof odds);
  if (failed) fprintf(stderr, "%s\n", weft_error());
  for (int digit = 0; digit < 10 && !failed; ++digit) printf("%d: %.2f\n", digit, odds[digit]);

  weft_interpreter_free(reader);
  weft_model_free(model);
  return failed;
}
