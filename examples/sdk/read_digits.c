// Reads a line of digits from a grey picture: read_digits_c digits.strida sample.pgm
#include <stdio.h>
#include <stdlib.h>
#include <strida/frame.h>

enum { kHeight = 32, kMostWidth = 2048 };

static void Check(strida_status status) {
  if (status == STRIDA_OK) return;
  fprintf(stderr, "%s\n", strida_last_error());
  exit(1);
}

// A binary PGM file stands in for a camera.
static strida_frame ReadPicture(const char* path) {
  static uint8_t pixels[1 << 22];
  strida_frame frame = {.format = STRIDA_GREY};
  FILE* file = fopen(path, "rb");
  if (file == NULL || fscanf(file, "P5 %4d %4d 255%*c", &frame.width, &frame.height) != 2 || frame.height <= 0) {
    fprintf(stderr, "%s is not a binary PGM file of 8 bits\n", path);
    exit(1);
  }
  frame.planes[0] = (strida_plane){pixels, fread(pixels, 1, sizeof(pixels), file)};
  fclose(file);
  return frame;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL.strida PICTURE.pgm\n", argv[0]);
    return 2;
  }
  const strida_frame frame = ReadPicture(argv[2]);
  const strida_frame_options options = {.struct_size = sizeof(options),
                                        .width = frame.width * kHeight / frame.height,
                                        .height = kHeight,
                                        .channels = STRIDA_GREY};
  static float image[kHeight * kMostWidth];
  Check(strida_frame_to_tensor(&frame, &options, image, sizeof(image), NULL));

  strida_model* model = NULL;
  strida_session* session = NULL;
  Check(strida_model_open(argv[1], &model));
  Check(strida_session_create(model, NULL, &session));
  const int64_t shape[] = {1, 1, options.height, options.width};
  Check(strida_session_set_input(session, 0, &(strida_tensor_view){STRIDA_FLOAT32, 4, shape, image}));
  Check(strida_session_run(session));

  const strida_value* output = NULL;
  strida_tensor_view digits;
  Check(strida_session_output(session, 0, &output));
  Check(strida_value_tensor(output, 0, &digits));
  for (int64_t i = 0; i < digits.shape[0]; ++i) printf("%d", (int)((const int64_t*)digits.data)[i]);
  printf("\n");
  strida_session_free(session);
  strida_model_free(model);
  return 0;
}
