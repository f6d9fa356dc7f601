package org.strida;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** A .strida file. Threads may share it, and its sessions share its weights and may outlive it. */
public final class Model implements AutoCloseable {
  private long handle;
  private final List<Port> inputs;
  private final List<Port> outputs;

  private Model(long handle) {
    this.handle = handle;
    inputs = Collections.unmodifiableList(Arrays.asList(Native.ports(handle, false)));
    outputs = Collections.unmodifiableList(Arrays.asList(Native.ports(handle, true)));
  }

  /** Maps the file, which must not be rewritten in place while the model or its sessions are open. */
  public static Model open(String path) {
    return new Model(Native.openPath(Native.encode(path)));
  }

  /** Copies the bytes. */
  public static Model open(byte[] bytes) {
    return new Model(Native.openArray(Objects.requireNonNull(bytes)));
  }

  /** Reads a direct or mapped buffer in place, from its position to its limit. It is kept, and must not change. */
  public static Model open(ByteBuffer buffer) {
    Native.requireDirect(buffer);
    ByteBuffer range = buffer.slice();
    return new Model(Native.openBuffer(range, range.capacity()));
  }

  /** Maps a range of an open file. A size of -1 reaches the end. The descriptor may be closed at once. */
  public static Model openDescriptor(int descriptor, long offset, long sizeBytes) {
    return new Model(Native.openDescriptor(descriptor, offset, sizeBytes));
  }

  public List<Port> getInputs() {
    return inputs;
  }

  public List<Port> getOutputs() {
    return outputs;
  }

  /** The size of the weights, and the count of each operator. */
  public synchronized String summaryJson() {
    return Native.decode(Native.summaryJson(handle()));
  }

  /** It may be called again. */
  @Override
  public synchronized void close() {
    Native.freeModel(handle);
    handle = 0;
  }

  /** Valid while the caller holds this object's lock. */
  long handle() {
    if (handle == 0)
      throw new IllegalStateException("the model is closed");
    return handle;
  }
}
