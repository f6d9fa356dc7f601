package org.strida;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs a model. Calls take turns, except {@link #cancel}; for runs side by side, make a session for each. After
 * {@link #close}, they throw IllegalStateException.
 */
public final class Session implements AutoCloseable {
  private final Object cancelLock = new Object();
  private long handle; // Changed only under both locks.
  private volatile boolean isClosing;
  private volatile Thread runner; // The one that is in the engine.

  private final List<Port> inputPorts;
  private final List<Port> outputPorts;
  private final Map<String, Integer> inputIndices = new HashMap<>();
  private final Map<String, Integer> outputIndices = new HashMap<>();
  // The engine has the addresses of these, so they must stay reachable.
  private final Object[] inputs;
  private final Tensor[] outputs;
  private final Tensor[] written; // Those that hold the last run's outputs, even if they are no longer bound.
  private final long[] description = new long[Native.DESCRIPTION_LENGTH];

  public Session(Model model) {
    this(model, new SessionOptions());
  }

  public Session(Model model, SessionOptions options) {
    inputPorts = model.getInputs();
    outputPorts = model.getOutputs();
    inputs = new Object[inputPorts.size()];
    outputs = new Tensor[outputPorts.size()];
    written = outputs.clone();
    for (int i = inputs.length - 1; i >= 0; --i) inputIndices.put(inputPorts.get(i).getName(), i);
    for (int i = outputs.length - 1; i >= 0; --i) outputIndices.put(outputPorts.get(i).getName(), i);
    handle = options.createSession(model);
  }

  /**
   * Every run reads the tensor's elements, with the shape that it has now, until the input is set again. An input that
   * is bound as state is read until a run succeeds. Null makes an optional input absent.
   */
  public synchronized void setInput(String name, Tensor tensor) {
    int index = find(name, false);
    if (tensor == null) {
      Native.setAbsentInput(handle, index);
    } else {
      Native.setInput(handle, index, tensor.getType().number, tensor.shape, tensor.rank, tensor.memory);
    }
    inputs[index] = tensor;
  }

  public synchronized void setSequenceInput(String name, List<Tensor> tensors) {
    int index = find(name, false);
    Tensor[] elements = tensors.toArray(new Tensor[0]);
    ByteBuffer[] memories = new ByteBuffer[elements.length];
    int length = 0;
    for (Tensor tensor : elements) length += 2 + tensor.rank;
    long[] layout = new long[length];
    for (int i = 0, at = 0; i < elements.length; at += 2 + elements[i++].rank) {
      memories[i] = elements[i].memory;
      layout[at] = elements[i].getType().number;
      layout[at + 1] = elements[i].rank;
      System.arraycopy(elements[i].shape, 0, layout, at + 2, elements[i].rank);
    }
    Native.setSequenceInput(handle, index, layout, memories);
    inputs[index] = memories;
  }

  /**
   * Makes runs write a tensor output here, and give this tensor the output's type and shape. A run fails if its memory
   * is too small. Null gives the output back to the session.
   */
  public synchronized void setOutput(String name, Tensor tensor) {
    int index = find(name, true);
    if (tensor != null && outputPorts.get(index).isOptional()) {
      throw new IllegalArgumentException(
          "output '" + name + "' may be absent, which a tensor cannot show; read it with output()");
    }
    Native.setOutputBuffer(handle, index, tensor == null ? null : tensor.memory);
    outputs[index] = tensor;
  }

  /** Forgets all inputs and output tensors, but not the state. */
  public synchronized void clearBindings() {
    Native.clearBindings(handle());
    Arrays.fill(inputs, null);
    Arrays.fill(outputs, null);
  }

  /** After a failure there are no outputs, and the state is as it was. */
  public synchronized void run() {
    long session = enter();
    System.arraycopy(outputs, 0, written, 0, outputs.length);
    try {
      Native.run(session);
    } finally {
      runner = null;
    }
    for (int i = 0; i < outputs.length; ++i) {
      if (outputs[i] == null)
        continue;
      Native.describe(Native.output(session, i), 0, description);
      outputs[i].become(description);
    }
  }

  /** The tensor that the last run wrote the output into, or else a new copy. Null if an optional output is absent. */
  public synchronized Tensor output(String name) {
    int index = find(name, true);
    long value = Native.output(handle, index);
    return written[index] != null ? written[index] : single(outputPorts.get(index), copy(value), "sequenceOutput");
  }

  /** New copies. Null if an optional output is absent. */
  public synchronized List<Tensor> sequenceOutput(String name) {
    int index = find(name, true);
    return copy(Native.output(handle, index));
  }

  /** A copy of a bound input's state. Null if it is absent. */
  public synchronized Tensor state(String input) {
    return single(inputPorts.get(find(input, false)), sequenceState(input), "sequenceState");
  }

  public synchronized List<Tensor> sequenceState(String input) {
    int index = find(input, false);
    long value = Native.copyState(handle, index);
    try {
      return copy(value);
    } finally {
      Native.freeValue(value);
    }
  }

  /** Keeps [start:stop] of an axis, by Python's rules for slices. Long.MAX_VALUE is the end. */
  public synchronized void cutState(String input, int axis, long start, long stop) {
    Native.cutState(handle(), find(input, false), axis, start, stop);
  }

  /** Makes the state unset, as it is in a new session. */
  public synchronized void resetState(String input) {
    Native.resetState(handle(), find(input, false));
  }

  public synchronized void resetState() {
    Native.resetState(handle(), -1);
  }

  /** Makes the run in progress fail with CANCELLED. It does not wait, and does nothing if there is none. */
  public void cancel() {
    synchronized (cancelLock) {
      if (handle != 0)
        Native.cancel(handle);
    }
  }

  /** Makes each later run fail with TIMED_OUT if it lasts longer. 0 is no limit. */
  public synchronized void setTimeoutMillis(long milliseconds) {
    Native.setTimeout(handle(), milliseconds / 1e3);
  }

  /** Gives the memory that only a run needs back to the system, as for onTrimMemory. It waits for a run in progress. */
  public synchronized void trim() {
    long session = enter();
    try {
      Native.trim(session);
    } finally {
      runner = null;
    }
  }

  /** The GPU programs that have been compiled so far, for {@link SessionOptions#cache}. */
  public synchronized byte[] programCache() {
    return Native.programCache(handle());
  }

  /** The last run's statistics. */
  public synchronized String statsJson() {
    return Native.decode(Native.statsJson(handle()));
  }

  /** Cancels a run in progress, and waits for it. It may be called again. */
  @Override
  public void close() {
    refuseLogger();
    isClosing = true;
    // A run that has not yet reached the engine would miss a single cancellation.
    while (runner != null) {
      cancel();
      LockSupport.parkNanos(1_000_000);
    }
    synchronized (this) {
      long session;
      synchronized (cancelLock) {
        session = handle;
        handle = 0;
      }
      Native.freeSession(session);
      Arrays.fill(inputs, null);
      Arrays.fill(outputs, null);
      Arrays.fill(written, null);
    }
  }

  private void refuseLogger() {
    if (runner == Thread.currentThread())
      throw new IllegalStateException("a logger cannot use the session that it hears from");
  }

  private long handle() {
    refuseLogger();
    if (isClosing)
      throw new IllegalStateException("the session is closed");
    return handle;
  }

  /** Either close sees the runner, or this sees that the session is closing. */
  private long enter() {
    refuseLogger();
    runner = Thread.currentThread();
    if (!isClosing)
      return handle;
    runner = null;
    return handle();
  }

  /** It also checks that the session is open. */
  private int find(String name, boolean isOutput) {
    long session = handle();
    Integer index = (isOutput ? outputIndices : inputIndices).get(name);
    return index != null ? index : Native.findPort(session, Native.encode(Objects.requireNonNull(name)), isOutput);
  }

  private static List<Tensor> copy(long value) {
    int count = Native.count(value);
    if (count < 0)
      return null;
    List<Tensor> tensors = new ArrayList<>(count);
    for (int i = 0; i < count; ++i) tensors.add(Tensor.copyOf(value, i));
    return tensors;
  }

  private static Tensor single(Port port, List<Tensor> tensors, String otherMethod) {
    if (tensors == null)
      return null;
    if (port.isSequence() || tensors.size() != 1)
      throw new IllegalArgumentException("'" + port.getName() + "' is a sequence; use " + otherMethod);
    return tensors.get(0);
  }
}
