// The native methods of org.strida.Native. The Java classes keep handles alive and buffers reachable. This is C, so
// that an app carries only the one C++ runtime that is hidden in libstrida.
#include <jni.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "strida/frame.h"

#define NATIVE(type, name, ...) \
  JNIEXPORT type JNICALL Java_org_strida_Native_##name(JNIEnv* env, jclass unused, ##__VA_ARGS__)

enum { kMaxRank = 64 };

static JavaVM* machine;
static jclass native_class;
static jmethodID fail_method;
static jmethodID log_method;
static jmethodID port_method;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* reserved) {
  JNIEnv* env = NULL;
  if ((*vm)->GetEnv(vm, (void**)&env, JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  machine = vm;
  jclass found = (*env)->FindClass(env, "org/strida/Native");
  const bool complete = found && (native_class = (*env)->NewGlobalRef(env, found)) &&
                        (fail_method = (*env)->GetStaticMethodID(env, found, "fail", "(I[B)V")) &&
                        (log_method = (*env)->GetStaticMethodID(env, found, "log", "(I[B)V")) &&
                        (port_method = (*env)->GetStaticMethodID(env, found, "port", "([B[BI[JZZZ)Lorg/strida/Port;"));
  return complete ? JNI_VERSION_1_6 : JNI_ERR;
}

// ---- Crossing over. A null or false result means that an exception is pending. ----

static void* Pointer(jlong handle) { return (void*)(intptr_t)handle; }  // NOLINT(performance-no-int-to-ptr)
static jlong Handle(const void* pointer) { return (intptr_t)pointer; }

static jbyteArray Bytes(JNIEnv* env, const void* data, size_t size) {
  jbyteArray array = (*env)->NewByteArray(env, (jsize)size);
  if (array != NULL && size > 0) (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, data);
  return array;
}

static jbyteArray Text(JNIEnv* env, const char* text) { return Bytes(env, text, strlen(text)); }

static bool Throw(JNIEnv* env, strida_status status, const char* message) {
  jbyteArray text = Text(env, message);
  if (text != NULL) (*env)->CallStaticVoidMethod(env, native_class, fail_method, status, text);
  return false;
}

static bool Check(JNIEnv* env, strida_status status) {
  return status == STRIDA_OK || Throw(env, status, strida_last_error());
}

static void* Allocate(JNIEnv* env, size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  if (memory == NULL) Throw(env, STRIDA_OUT_OF_MEMORY, "out of memory");
  return memory;
}

// To be freed.
static char* CopyOf(JNIEnv* env, jbyteArray array) {
  const jsize size = (*env)->GetArrayLength(env, array);
  char* copy = Allocate(env, size, 1);
  if (copy != NULL) (*env)->GetByteArrayRegion(env, array, 0, size, (jbyte*)copy);
  return copy;
}

static void* Address(JNIEnv* env, jobject buffer) {
  return buffer ? (*env)->GetDirectBufferAddress(env, buffer) : NULL;
}
static size_t Capacity(JNIEnv* env, jobject buffer) {
  return buffer ? (size_t)(*env)->GetDirectBufferCapacity(env, buffer) : 0;
}

// Null on a thread that Java does not know, as when an app also uses the C API.
static JNIEnv* CurrentEnv(void) {
  JNIEnv* env = NULL;
  return (*machine)->GetEnv(machine, (void**)&env, JNI_VERSION_1_6) == JNI_OK ? env : NULL;
}

// ---- The process ----

NATIVE(jbyteArray, version) { return Text(env, strida_version()); }

NATIVE(jbyteArray, devicesJson) {
  const char* json = NULL;
  return Check(env, strida_devices_json(&json)) ? Text(env, json) : NULL;
}

static void Relay(void* context, strida_log_level level, const char* message) {
  JNIEnv* env = CurrentEnv();
  if (env == NULL || (*env)->ExceptionCheck(env)) return;
  jbyteArray text = Text(env, message);
  if (text != NULL) (*env)->CallStaticVoidMethod(env, native_class, log_method, level, text);
  (*env)->ExceptionClear(env);
  (*env)->DeleteLocalRef(env, text);
}

NATIVE(void, setLogLevel, jint level) { Check(env, strida_set_log_callback(level > 0 ? Relay : NULL, NULL, level)); }

// ---- Models ----

NATIVE(jlong, openPath, jbyteArray path) {
  strida_model* model = NULL;
  char* text = CopyOf(env, path);
  if (text != NULL) Check(env, strida_model_open(text, &model));
  free(text);
  return Handle(model);
}

NATIVE(jlong, openDescriptor, jint descriptor, jlong offset, jlong size) {
  strida_model* model = NULL;
  Check(env, strida_model_open_descriptor(descriptor, offset, size, &model));
  return Handle(model);
}

static void ReleaseBuffer(void* buffer) {
  JNIEnv* env = CurrentEnv();
  if (env != NULL) (*env)->DeleteGlobalRef(env, buffer);
}

NATIVE(jlong, openBuffer, jobject buffer, jint size) {
  strida_model* model = NULL;
  jobject held = (*env)->NewGlobalRef(env, buffer);
  if (held == NULL) return Throw(env, STRIDA_OUT_OF_MEMORY, "out of JNI references");
  if (!Check(env, strida_model_open_memory(Address(env, buffer), size, ReleaseBuffer, held, &model)))
    ReleaseBuffer(held);
  return Handle(model);
}

NATIVE(jlong, openArray, jbyteArray bytes) {
  strida_model* model = NULL;
  const jsize size = (*env)->GetArrayLength(env, bytes);
  char* copy = CopyOf(env, bytes);
  if (copy != NULL && !Check(env, strida_model_open_memory(copy, size, free, copy, &model))) free(copy);
  return Handle(model);
}

NATIVE(void, freeModel, jlong model) { strida_model_free(Pointer(model)); }

static jobject MakePort(JNIEnv* env, const strida_port* port) {
  jbyteArray name = Text(env, port->name);
  jbyteArray description = name ? Text(env, port->description) : NULL;
  jlongArray shape = description && port->rank >= 0 ? (*env)->NewLongArray(env, port->rank) : NULL;
  if ((*env)->ExceptionCheck(env)) return NULL;
  if (port->rank > 0) (*env)->SetLongArrayRegion(env, shape, 0, port->rank, (const jlong*)port->shape);
  jobject made =
      (*env)->CallStaticObjectMethod(env, native_class, port_method, name, description, port->dtype, shape,
                                     port->kind == STRIDA_SEQUENCE, port->is_optional != 0, port->has_default != 0);
  return (*env)->ExceptionCheck(env) ? NULL : made;
}

NATIVE(jobjectArray, ports, jlong model, jboolean outputs) {
  const strida_port* const* ports = NULL;
  size_t count = 0;
  if (!Check(env, (outputs ? strida_model_outputs : strida_model_inputs)(Pointer(model), &ports, &count))) return NULL;
  jclass port_class = (*env)->FindClass(env, "org/strida/Port");
  jobjectArray array = port_class ? (*env)->NewObjectArray(env, (jsize)count, port_class, NULL) : NULL;
  for (size_t i = 0; array != NULL && i < count; ++i) {
    if ((*env)->PushLocalFrame(env, 4) != JNI_OK) return NULL;
    jobject port = MakePort(env, ports[i]);
    if (port != NULL) (*env)->SetObjectArrayElement(env, array, (jsize)i, port);
    (*env)->PopLocalFrame(env, NULL);
    if (port == NULL) return NULL;
  }
  return array;
}

NATIVE(jbyteArray, summaryJson, jlong model) {
  const char* json = NULL;
  return Check(env, strida_model_summary_json(Pointer(model), &json)) ? Text(env, json) : NULL;
}

// ---- Sessions ----

static const char* Next(const char** cursor) {
  const char* text = *cursor;
  *cursor += strlen(text) + 1;
  return text;
}

NATIVE(jlong, createSession, jlong model, jbyteArray texts, jint link_count, jint threads, jboolean optimize,
       jboolean strict, jbyteArray cache, jlong memory_limit) {
  strida_session* session = NULL;
  char* words = CopyOf(env, texts);
  char* programs = words ? CopyOf(env, cache) : NULL;
  strida_state_link* links = programs ? Allocate(env, link_count, sizeof(*links)) : NULL;
  if (links != NULL) {
    strida_session_options options = {
        .struct_size = sizeof(options),
        .threads = threads,
        .unoptimized = !optimize,
        .state = links,
        .state_count = link_count,
        .strict = strict,
        .cache_data = programs,
        .cache_size_bytes = (*env)->GetArrayLength(env, cache),
        .memory_limit_bytes = (uint64_t)memory_limit < SIZE_MAX ? (size_t)memory_limit : SIZE_MAX};
    const char* cursor = words;
    options.backend = Next(&cursor);
    options.precision = Next(&cursor);
    options.cores = Next(&cursor);
    options.device = Next(&cursor);
    options.cache_path = Next(&cursor);
    for (jint i = 0; i < link_count; ++i) {
      links[i].input = Next(&cursor);
      links[i].output = Next(&cursor);
    }
    Check(env, strida_session_create(Pointer(model), &options, &session));
  }
  free(links);
  free(programs);
  free(words);
  return Handle(session);
}

NATIVE(void, freeSession, jlong session) { strida_session_free(Pointer(session)); }

NATIVE(jint, findPort, jlong session, jbyteArray name, jboolean output) {
  size_t index = 0;
  char* text = CopyOf(env, name);
  if (text != NULL)
    Check(env, (output ? strida_session_find_output : strida_session_find_input)(Pointer(session), text, &index));
  free(text);
  return (jint)index;
}

NATIVE(void, setInput, jlong session, jint input, jint type, jlongArray shape, jint rank, jobject data) {
  int64_t sizes[kMaxRank];
  (*env)->GetLongArrayRegion(env, shape, 0, rank, (jlong*)sizes);
  const strida_tensor_view tensor = {type, rank, sizes, Address(env, data)};
  Check(env, strida_session_set_input(Pointer(session), input, &tensor));
}

NATIVE(void, setSequenceInput, jlong session, jint input, jlongArray layout, jobjectArray data) {
  const jsize length = (*env)->GetArrayLength(env, layout);
  const jsize count = (*env)->GetArrayLength(env, data);
  int64_t* numbers = Allocate(env, length, sizeof(*numbers));
  strida_tensor_view* tensors = numbers ? Allocate(env, count, sizeof(*tensors)) : NULL;
  if (tensors != NULL) {
    (*env)->GetLongArrayRegion(env, layout, 0, length, (jlong*)numbers);
    const int64_t* next = numbers;
    for (jsize i = 0; i < count; ++i, next += 2 + next[1]) {
      jobject buffer = (*env)->GetObjectArrayElement(env, data, i);
      tensors[i] = (strida_tensor_view){(strida_dtype)next[0], (int32_t)next[1], next + 2, Address(env, buffer)};
      (*env)->DeleteLocalRef(env, buffer);
    }
    Check(env, strida_session_set_sequence_input(Pointer(session), input, tensors, count));
  }
  free(tensors);
  free(numbers);
}

NATIVE(void, setAbsentInput, jlong session, jint input) {
  Check(env, strida_session_set_absent_input(Pointer(session), input));
}

NATIVE(void, setOutputBuffer, jlong session, jint output, jobject data) {
  Check(env, strida_session_set_output_buffer(Pointer(session), output, Address(env, data), Capacity(env, data)));
}

NATIVE(void, clearBindings, jlong session) { Check(env, strida_session_clear_bindings(Pointer(session))); }
NATIVE(void, run, jlong session) { Check(env, strida_session_run(Pointer(session))); }
NATIVE(void, cancel, jlong session) { Check(env, strida_session_cancel(Pointer(session))); }
NATIVE(void, trim, jlong session) { Check(env, strida_session_trim(Pointer(session))); }
NATIVE(void, setTimeout, jlong session, jdouble seconds) {
  Check(env, strida_session_set_timeout(Pointer(session), seconds));
}

NATIVE(jlong, output, jlong session, jint output) {
  const strida_value* value = NULL;
  Check(env, strida_session_output(Pointer(session), output, &value));
  return Handle(value);
}

NATIVE(jlong, copyState, jlong session, jint input) {
  strida_value* value = NULL;
  Check(env, strida_session_copy_state(Pointer(session), input, &value));
  return Handle(value);
}

NATIVE(void, cutState, jlong session, jint input, jlong axis, jlong start, jlong stop) {
  Check(env, strida_session_cut_state(Pointer(session), input, axis, start, stop));
}

NATIVE(void, resetState, jlong session, jint input) {
  Check(env, input < 0 ? strida_session_reset_all_state(Pointer(session))
                       : strida_session_reset_state(Pointer(session), input));
}

NATIVE(jbyteArray, programCache, jlong session) {
  const void* data = NULL;
  size_t size = 0;
  return Check(env, strida_session_program_cache(Pointer(session), &data, &size)) ? Bytes(env, data, size) : NULL;
}

NATIVE(jbyteArray, statsJson, jlong session) {
  const char* json = NULL;
  return Check(env, strida_session_stats_json(Pointer(session), &json)) ? Text(env, json) : NULL;
}

// ---- Values ----

NATIVE(jint, count, jlong value) {
  strida_kind kind = STRIDA_ABSENT;
  size_t count = 0;
  Check(env, strida_value_describe(Pointer(value), &kind, &count));
  return kind == STRIDA_ABSENT ? -1 : (jint)count;
}

NATIVE(void, describe, jlong value, jint index, jlongArray description) {
  strida_tensor_view tensor;
  if (!Check(env, strida_value_tensor(Pointer(value), index, &tensor))) return;
  if (tensor.rank > kMaxRank) {
    Throw(env, STRIDA_UNSUPPORTED, "the tensor has more than the 64 axes that Java's can have");
    return;
  }
  jlong numbers[2 + kMaxRank] = {tensor.dtype, tensor.rank};
  for (int axis = 0; axis < tensor.rank; ++axis) numbers[2 + axis] = tensor.shape[axis];
  (*env)->SetLongArrayRegion(env, description, 0, 2 + tensor.rank, numbers);
}

// The buffer has just the tensor's size.
NATIVE(void, copyElements, jlong value, jint index, jobject to) {
  strida_tensor_view tensor;
  const size_t size = Capacity(env, to);
  if (Check(env, strida_value_tensor(Pointer(value), index, &tensor)) && size > 0)
    memcpy(Address(env, to), tensor.data, size);
}

NATIVE(void, freeValue, jlong value) { strida_value_free(Pointer(value)); }

// ---- Frames ----

NATIVE(void, convertFrame, jintArray fields, jobjectArray planes, jintArray integers, jfloatArray numbers,
       jobject tensor, jfloatArray back) {
  jint f[16];
  (*env)->GetIntArrayRegion(env, fields, 0, 16, f);
  strida_frame frame = {.format = f[0], .width = f[1], .height = f[2], .encoding = f[3]};
  for (int i = 0; i < 3; ++i) {
    const jint* plane = f + 4 + 4 * i;
    jobject buffer = (*env)->GetObjectArrayElement(env, planes, i);
    const char* start = Address(env, buffer);
    // Another thread may have set the frame halfway.
    if (start == NULL || (size_t)plane[0] + (size_t)plane[1] > Capacity(env, buffer)) continue;
    frame.planes[i] = (strida_plane){start + plane[0], plane[1], plane[2], plane[3]};
  }
  jint o[12];
  (*env)->GetIntArrayRegion(env, integers, 0, 12, o);
  strida_frame_options options = {.struct_size = sizeof(options),
                                  .crop = {o[0], o[1], o[2], o[3]},
                                  .rotation_degrees = o[4],
                                  .mirror = o[5],
                                  .width = o[6],
                                  .height = o[7],
                                  .fit = o[8],
                                  .channels = o[9],
                                  .dtype = o[10],
                                  .layout = o[11]};
  (*env)->GetFloatArrayRegion(env, numbers, 0, 3, options.padding);
  (*env)->GetFloatArrayRegion(env, numbers, 3, 3, options.mean);
  (*env)->GetFloatArrayRegion(env, numbers, 6, 3, options.scale);
  strida_transform transform;
  if (Check(env, strida_frame_to_tensor(&frame, &options, Address(env, tensor), Capacity(env, tensor), &transform))) {
    (*env)->SetFloatArrayRegion(env, back, 0, 6, transform.m);
  }
}

NATIVE(void, mapBox, jfloatArray back, jfloatArray boxes, jint offset) {
  strida_transform transform;
  float box[4];
  (*env)->GetFloatArrayRegion(env, back, 0, 6, transform.m);
  (*env)->GetFloatArrayRegion(env, boxes, offset, 4, box);
  if (Check(env, strida_transform_box(&transform, box))) (*env)->SetFloatArrayRegion(env, boxes, offset, 4, box);
}
