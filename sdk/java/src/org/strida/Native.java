package org.strida;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * The C API, through jni.c. A failure throws StridaException. Text crosses as UTF-8, since JNI's own encoding is not
 * quite that, and the names in a model may be any bytes.
 */
final class Native {
  static {
    System.loadLibrary("strida_jni");
  }

  static final int MAX_RANK = 64;
  /** What {@link #describe} gives: a type, a rank, and then the shape. */
  static final int DESCRIPTION_LENGTH = 2 + MAX_RANK;

  private Native() {}

  static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0)
      throw new IllegalArgumentException("a name or a path cannot hold a NUL");
    return (text + '\0').getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static void requireDirect(ByteBuffer buffer) {
    if (!buffer.isDirect())
      throw new IllegalArgumentException("the buffer is not direct; use ByteBuffer.allocateDirect");
  }

  // The native code calls these three.
  private static void fail(int status, byte[] message) {
    throw new StridaException(status, decode(message));
  }

  private static void log(int level, byte[] message) {
    Strida.relay(level, decode(message));
  }

  private static Port port(byte[] name, byte[] description, int type, long[] shape, boolean isSequence,
      boolean isOptional, boolean hasDefault) {
    return new Port(decode(name), decode(description), DataType.of(type), shape, isSequence, isOptional, hasDefault);
  }

  static native byte[] version();
  static native byte[] devicesJson();
  /** 0 removes the callback. */
  static native void setLogLevel(int level);

  static native long openPath(byte[] path);
  static native long openDescriptor(int descriptor, long offset, long size);
  static native long openBuffer(ByteBuffer buffer, int size);
  static native long openArray(byte[] bytes);
  static native void freeModel(long model);
  static native Port[] ports(long model, boolean outputs);
  static native byte[] summaryJson(long model);

  /** {@code texts} has the backend, precision, cores, device and cache path, then each link's input and output. */
  static native long createSession(long model, byte[] texts, int links, int threads, boolean optimize, boolean strict,
      byte[] cache, long memoryLimit);
  static native void freeSession(long session);
  static native int findPort(long session, byte[] name, boolean output);
  static native void setInput(long session, int input, int type, long[] shape, int rank, ByteBuffer data);
  /** {@code layout} has each tensor's type, rank and shape in turn. */
  static native void setSequenceInput(long session, int input, long[] layout, ByteBuffer[] data);
  static native void setAbsentInput(long session, int input);
  static native void setOutputBuffer(long session, int output, ByteBuffer data);
  static native void clearBindings(long session);
  static native void run(long session);
  static native void cancel(long session);
  static native void setTimeout(long session, double seconds);
  static native void trim(long session);
  static native long output(long session, int output);
  static native long copyState(long session, int input);
  static native void cutState(long session, int input, long axis, long start, long stop);
  /** -1 is all of it. */
  static native void resetState(long session, int input);
  static native byte[] programCache(long session);
  static native byte[] statsJson(long session);

  /** -1 if it is absent. */
  static native int count(long value);
  static native void describe(long value, int index, long[] description);
  static native void copyElements(long value, int index, ByteBuffer to);
  static native void freeValue(long value);

  /** The arrays are in the orders that Frame and FrameConverter give. */
  static native void convertFrame(
      int[] frame, ByteBuffer[] planes, int[] options, float[] numbers, ByteBuffer tensor, float[] transform);
  static native void mapBox(float[] transform, float[] boxes, int offset);
}
