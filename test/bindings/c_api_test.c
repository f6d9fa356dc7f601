// The C API, from C, through the shared library. The models are described in write_test_models.cc.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "strida/strida.h"
#include "strida/tensor_ops.h"
#include "strida/trace.h"

static void Check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, strida_last_error());
  exit(1);
}

static int Has(const char* text, const char* part) { return strstr(text, part) != NULL; }

#define CHECK(condition) Check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == STRIDA_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && Has(strida_last_error(), words))
#define REFUSED(call, words) FAILS(call, STRIDA_INVALID_ARGUMENT, words)

static const int64_t kShape[] = {2, 3};
static const float kElements[] = {1, 2, 3, 4, 5, 6};
static const strida_tensor_view kX = {STRIDA_FLOAT32, 2, kShape, kElements};

static float Element(const strida_value* value, size_t index) {
  strida_tensor_view tensor;
  OK(strida_value_tensor(value, 0, &tensor));
  return ((const float*)tensor.data)[index];
}

static void DescribesTheModel(const strida_model* model) {
  const strida_port* const* ports = NULL;
  size_t count = 0;
  const char* json = NULL;
  OK(strida_model_inputs(model, &ports, &count));
  CHECK(count == 2 && strcmp(ports[0]->name, "x") == 0 && strcmp(ports[0]->description, "float32[rows, 3]") == 0);
  CHECK(ports[0]->kind == STRIDA_TENSOR && ports[0]->dtype == STRIDA_FLOAT32 && ports[0]->rank == 2);
  CHECK(ports[0]->shape[0] == -1 && ports[0]->shape[1] == 3 && strcmp(ports[0]->axis_names[0], "rows") == 0);
  CHECK(!ports[0]->has_default && ports[1]->has_default);
  OK(strida_model_outputs(model, &ports, &count));
  CHECK(count == 2 && ports[1]->rank == -1);
  OK(strida_model_summary_json(model, &json));
  CHECK(strcmp(json, "{\"format_version\":1,\"weight_bytes\":12,\"operators\":{\"Add\":1,\"Transpose\":1}}") == 0);
  CHECK(strida_dtype_size(STRIDA_FLOAT16) == 2 && strcmp(strida_dtype_name(STRIDA_BOOL), "bool") == 0);
  CHECK(strida_dtype_size(8) == 0 && strcmp(strida_dtype_name(-1), "unknown") == 0);
}

static void HandlesAreFreedInAnyOrder(void) {
  strida_model* model = NULL;
  strida_session* session = NULL;
  const strida_value* value = NULL;
  strida_value* kept = NULL;
  size_t turned = 0;
  OK(strida_model_open(MODELS "add.strida", &model));
  OK(strida_session_create(model, NULL, &session));
  strida_model_free(model);
  OK(strida_session_set_input(session, 0, &kX));
  OK(strida_session_run(session));
  OK(strida_session_find_output(session, "turned", &turned));
  OK(strida_session_output(session, turned, &value));
  OK(strida_value_keep(value, &kept));
  strida_session_free(session);
  CHECK(Element(kept, 1) == 14 && Element(kept, 5) == 36);
  strida_value_free(kept);
}

static void RefusesBadTensorsAndStaysUsable(strida_session* session) {
  const int64_t negative[] = {-2, 3};
  const strida_tensor_view bad[] = {{99, 2, kShape, kElements},
                                    {STRIDA_FLOAT32, -1, kShape, kElements},
                                    {STRIDA_FLOAT32, 1000, kShape, kElements},
                                    {STRIDA_FLOAT32, 2, NULL, kElements},
                                    {STRIDA_FLOAT32, 2, kShape, NULL},
                                    {STRIDA_FLOAT32, 2, negative, kElements},
                                    {STRIDA_FLOAT32, 1, kShape, kElements},
                                    {STRIDA_INT32, 2, kShape, kElements},
                                    {STRIDA_FLOAT32, 2, kShape, (const char*)kElements + 1}};
  const strida_value* value = NULL;
  strida_tensor_view tensor;
  size_t index = 0;
  for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); ++i) REFUSED(strida_session_set_input(session, 0, &bad[i]), "'x'");
  REFUSED(strida_session_set_sequence_input(session, 0, &kX, 1), "'x'");
  REFUSED(strida_session_set_input(session, 2, &kX), "no input 2");
  REFUSED(strida_session_set_output_buffer(session, (size_t)-1, &tensor, sizeof(tensor)), "no output");
  REFUSED(strida_session_find_input(session, "y", &index), "bias");
  REFUSED(strida_session_output(session, 0, &value), "until a run succeeds");

  OK(strida_session_set_input(session, 0, &kX));
  OK(strida_session_run(session));
  OK(strida_session_output(session, 0, &value));
  CHECK(Element(value, 0) == 11);
  REFUSED(strida_value_tensor(value, 1, &tensor), "no tensor 1");

  OK(strida_session_clear_bindings(session));
  REFUSED(strida_session_run(session), "'x'");
  REFUSED(strida_value_tensor(value, 0, &tensor), "earlier run");
}

static void RefusesNull(const strida_model* model, strida_session* session) {
  const strida_port* const* ports = NULL;
  size_t count = 0;
  strida_kind kind = 0;
  strida_tensor_view tensor;
  strida_model* opened = NULL;
  strida_value* kept = NULL;
  REFUSED(strida_model_open(NULL, &opened), "strida_model_open: 'path' is null");
  REFUSED(strida_model_open(MODELS "add.strida", NULL), "null");
  REFUSED(strida_model_inputs(NULL, &ports, &count), "null");
  REFUSED(strida_model_outputs(model, &ports, NULL), "null");
  REFUSED(strida_model_summary_json(model, NULL), "null");
  REFUSED(strida_session_create(NULL, NULL, &session), "null");
  REFUSED(strida_session_create(model, NULL, NULL), "null");
  REFUSED(strida_session_find_input(session, NULL, &count), "null");
  REFUSED(strida_session_find_output(session, "sum", NULL), "null");
  REFUSED(strida_session_set_input(session, 0, NULL), "null");
  REFUSED(strida_session_set_sequence_input(session, 0, NULL, 1), "null");
  REFUSED(strida_session_set_output_buffer(session, 0, NULL, 24), "null");
  REFUSED(strida_session_clear_bindings(NULL), "null");
  REFUSED(strida_session_run(NULL), "null");
  REFUSED(strida_session_output(session, 0, NULL), "null");
  REFUSED(strida_session_set_profiling(NULL, 1), "null");
  REFUSED(strida_session_measure_peaks(session, NULL, NULL), "null");
  REFUSED(strida_session_stats_json(session, NULL), "null");
  REFUSED(strida_session_plans_json(session, NULL), "null");
  REFUSED(strida_value_describe(NULL, &kind, &count), "null");
  REFUSED(strida_value_tensor(NULL, 0, &tensor), "null");
  REFUSED(strida_value_keep(NULL, &kept), "null");
  strida_model_free(NULL);
  strida_session_free(NULL);
  strida_value_free(NULL);
}

static strida_status TryOptions(const strida_model* model, const strida_session_options* options) {
  strida_session* session = NULL;
  const strida_status status = strida_session_create(model, options, &session);
  CHECK((session != NULL) == (status == STRIDA_OK));
  strida_session_free(session);
  return status;
}

static void TakesOptionsOfOtherReleases(const strida_model* model) {
  struct {
    strida_session_options known;
    size_t added;
  } newer = {{sizeof(newer)}, 0};
  strida_session_options older = {offsetof(strida_session_options, threads), "reference", NULL, -1, 0};
  OK(TryOptions(model, &newer.known));
  newer.added = 1;
  FAILS(TryOptions(model, &newer.known), STRIDA_UNSUPPORTED, "newer library");
  OK(TryOptions(model, &older));
  older.struct_size = sizeof(older);
  REFUSED(TryOptions(model, &older), "-1 threads");
  older.struct_size = 0;
  REFUSED(TryOptions(model, &older), "struct_size");
}

static void ChecksTheOptionsForGpus(const strida_model* model) {
  // The struct of the release before these options, followed by whatever was on the stack.
  strida_session_options options = {.struct_size = offsetof(strida_session_options, strict), .device = "0"};
  const char* json = NULL;
  OK(TryOptions(model, &options));
  options.struct_size = sizeof(options);
  REFUSED(TryOptions(model, &options), "no devices");
  options.device = NULL;
  options.cache_size_bytes = 1;
  REFUSED(TryOptions(model, &options), "'cache_data' is null");
  options.cache_data = options.cache_path = "programs";
  REFUSED(TryOptions(model, &options), "both");
  REFUSED(strida_session_program_cache(NULL, &options.cache_data, &options.cache_size_bytes), "null");
  REFUSED(strida_devices_json(NULL), "null");
  OK(strida_devices_json(&json));
  CHECK(strstr(json, "\"vulkan\":{\"devices\":[") != NULL);
}

static void KeepsState(const strida_model* model) {
  strida_state_link link = {"x", NULL};
  strida_session_options options = {.struct_size = sizeof(options), .state_count = 1};
  strida_session* session = NULL;
  strida_value* copy = NULL;
  REFUSED(TryOptions(model, &options), "state is null");
  options.state = &link;
  REFUSED(TryOptions(model, &options), "'output' is null");
  link.output = "sum";
  OK(strida_session_create(model, &options, &session));
  OK(strida_session_set_input(session, 0, &kX));
  OK(strida_session_run(session));
  OK(strida_session_cut_state(session, 0, 0, 1, INT64_MAX));
  OK(strida_session_run(session));
  OK(strida_session_copy_state(session, 0, &copy));
  OK(strida_session_reset_state(session, 0));
  REFUSED(strida_session_run(session), "'x'");
  REFUSED(strida_session_reset_state(session, 2), "no input 2");
  REFUSED(strida_session_set_absent_input(session, 0), "'x'");
  REFUSED(strida_session_set_timeout(session, -1), "timeout");
  REFUSED(strida_session_cancel(NULL), "null");
  strida_session_free(session);
  CHECK(Element(copy, 0) == 24);
  strida_value_free(copy);
}

static void PassesAbsentValues(void) {
  const char no = 0;
  const strida_tensor_view go = {STRIDA_BOOL, 0, NULL, &no};
  strida_model* model = NULL;
  strida_session* session = NULL;
  const strida_port* const* ports = NULL;
  const strida_value* value = NULL;
  strida_kind kind = 0;
  size_t count = 0;
  OK(strida_model_open(MODELS "endless.strida", &model));
  OK(strida_model_inputs(model, &ports, &count));
  CHECK(!ports[0]->is_optional && ports[1]->is_optional && ports[1]->kind == STRIDA_TENSOR);
  OK(strida_session_create(model, NULL, &session));
  OK(strida_session_set_input(session, 0, &go));
  OK(strida_session_set_input(session, 1, &kX));
  OK(strida_session_set_absent_input(session, 1));
  OK(strida_session_run(session));
  OK(strida_session_output(session, 0, &value));
  OK(strida_value_describe(value, &kind, &count));
  CHECK(kind == STRIDA_ABSENT && count == 0);
  strida_session_free(session);
  strida_model_free(model);
}

static void RefusesOtherFiles(void) {
  strida_model* model = NULL;
  FAILS(strida_model_open(MODELS "relu.onnx", &model), STRIDA_INVALID_MODEL, "strida convert");
  FAILS(strida_model_open(MODELS "missing.strida", &model), STRIDA_IO_ERROR, "missing.strida");
  CHECK(model == NULL);
}

static void CountRelease(void* count) { ++*(int*)count; }

static void UpdatesBorrowedMemory(void) {
  float elements[4] = {1, 2, 3, 4};
  const int64_t shape[2] = {2, 2};
  int releases = 0;
  const strida_shared_memory memory = {sizeof(memory), STRIDA_FLOAT32, 2, shape, NULL, elements, 0,
                                       CountRelease,   &releases};
  strida_tensor* whole = NULL;
  strida_tensor* column = NULL;
  strida_operand operands[2] = {{NULL, {0, 0, 0}}, {NULL, {STRIDA_FLOAT64, 0, 0.5}}};
  OK(strida_tensor_borrow(&memory, &whole));
  OK(strida_tensor_select(whole, 1, -1, &column));
  strida_tensor_free(whole);
  FAILS(strida_tensor_map_into(column, STRIDA_MUL, operands, 2), STRIDA_INVALID_ARGUMENT, "no tensor");
  operands[0].tensor = column;
  FAILS(strida_tensor_map_into(column, STRIDA_MUL, operands, 1), STRIDA_INVALID_ARGUMENT, "takes 2 operands");
  FAILS(strida_tensor_map_into(column, 100, operands, 2), STRIDA_INVALID_ARGUMENT, "the number 100");
  OK(strida_tensor_map_into(column, STRIDA_MUL, operands, 2));
  CHECK(elements[0] == 1 && elements[1] == 1 && elements[2] == 3 && elements[3] == 2);
  CHECK(releases == 0);
  strida_tensor_free(column);
  CHECK(releases == 1);
}

int main(void) {
  strida_model* model = NULL;
  strida_session* session = NULL;
  CHECK(strcmp(strida_last_error(), "") == 0);
  OK(strida_model_open(MODELS "add.strida", &model));
  OK(strida_session_create(model, NULL, &session));
  DescribesTheModel(model);
  HandlesAreFreedInAnyOrder();
  RefusesBadTensorsAndStaysUsable(session);
  RefusesNull(model, session);
  TakesOptionsOfOtherReleases(model);
  ChecksTheOptionsForGpus(model);
  KeepsState(model);
  PassesAbsentValues();
  RefusesOtherFiles();
  UpdatesBorrowedMemory();
  strida_session_free(session);
  strida_model_free(model);
  return 0;
}
