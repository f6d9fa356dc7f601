package org.strida;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** How a session runs. It is read when the session is made. */
public final class SessionOptions {
  public enum Backend { CPU, OPENCL, VULKAN, REFERENCE }

  public enum Cores { DEFAULT, BIG, LITTLE }

  private Backend backend = Backend.CPU;
  private Cores cores = Cores.DEFAULT;
  private String precision = "fp32";
  private String device = "";
  private String cachePath = "";
  private byte[] cache = {};
  private final List<String> links = new ArrayList<>();
  private int threads;
  private long memoryLimit;
  private boolean optimize = true;
  private boolean strict;

  /** Without a driver for it, making the session fails with DEVICE_ERROR. */
  public SessionOptions backend(Backend value) {
    backend = Objects.requireNonNull(value);
    return this;
  }

  /** 0, the default, is one for each core, leaving out little cores. */
  public SessionOptions threads(int count) {
    threads = count;
    return this;
  }

  /** Keeps all the threads to such cores, and the caller's too during a run. */
  public SessionOptions cores(Cores value) {
    cores = Objects.requireNonNull(value);
    return this;
  }

  /** "fp32", the default, or "fp16" to multiply so where the device can. */
  public SessionOptions precision(String name) {
    precision = Objects.requireNonNull(name);
    return this;
  }

  /** A GPU's index, or a part of its name. */
  public SessionOptions device(String indexOrName) {
    device = Objects.requireNonNull(indexOrName);
    return this;
  }

  /** A file that keeps a GPU's compiled programs. It is replaced if it is stale or damaged. */
  public SessionOptions cachePath(String path) {
    cachePath = Objects.requireNonNull(path);
    return this;
  }

  /** In place of a file: what {@link Session#programCache} gave. */
  public SessionOptions cache(byte[] bytes) {
    cache = Objects.requireNonNull(bytes);
    return this;
  }

  /** Makes what a run gives as the output the next run's input. */
  public SessionOptions bindState(String input, String output) {
    links.addAll(Arrays.asList(Objects.requireNonNull(input), Objects.requireNonNull(output)));
    return this;
  }

  /** Makes it an error for work to fall back to another backend. */
  public SessionOptions strict(boolean value) {
    strict = value;
    return this;
  }

  /** False turns off fusion, the composition of regions and the reuse of memory. */
  public SessionOptions optimize(boolean value) {
    optimize = value;
    return this;
  }

  /** A run that would make the session hold more fails with OUT_OF_MEMORY. 0, the default, is the machine's memory. */
  public SessionOptions memoryLimit(long bytes) {
    if (bytes < 0)
      throw new IllegalArgumentException("the memory limit is " + bytes + "; give a number of bytes, or 0");
    memoryLimit = bytes;
    return this;
  }

  long createSession(Model model) {
    List<String> texts = new ArrayList<>(
        Arrays.asList(lower(backend), precision, cores == Cores.DEFAULT ? "" : lower(cores), device, cachePath));
    texts.addAll(links);
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    for (String text : texts) {
      byte[] bytes = Native.encode(text);
      joined.write(bytes, 0, bytes.length);
    }
    synchronized (model) {
      return Native.createSession(
          model.handle(), joined.toByteArray(), (texts.size() - 5) / 2, threads, optimize, strict, cache, memoryLimit);
    }
  }

  private static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
