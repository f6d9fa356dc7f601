// run_raw MODEL IN OUT runs a model of one fixed input on a file of floats, and writes its first output as another.
// Nothing may fall back. sdk.py builds it against each library, with only a C compiler.
#include <stdio.h>
#include <strida/strida.h>

enum { kMostFloats = 1 << 20 };

int main(int argc, char** argv) {
  static float input[kMostFloats];
  FILE* in = argc == 4 ? fopen(argv[2], "rb") : NULL;
  if (in == NULL || fread(input, sizeof(float), kMostFloats, in) == 0) return 2;

  const strida_session_options options = {.struct_size = sizeof(options), .strict = 1};
  strida_model* model = NULL;
  strida_session* session = NULL;
  const strida_port* const* ports = NULL;
  const strida_value* value = NULL;
  strida_tensor_view output;
  size_t count = 0;
  if (strida_model_open(argv[1], &model) || strida_model_inputs(model, &ports, &count) ||
      strida_session_create(model, &options, &session) ||
      strida_session_set_input(session, 0,
                               &(strida_tensor_view){STRIDA_FLOAT32, ports[0]->rank, ports[0]->shape, input}) ||
      strida_session_run(session) || strida_session_output(session, 0, &value) ||
      strida_value_tensor(value, 0, &output)) {
    fprintf(stderr, "%s\n", strida_last_error());
    return 1;
  }
  count = 1;
  for (int axis = 0; axis < output.rank; ++axis) count *= output.shape[axis];
  FILE* out = fopen(argv[3], "wb");
  return out == NULL || fwrite(output.data, sizeof(float), count, out) != count || fclose(out) != 0;
}
