import static org.junit.Assert.*;
import static org.strida.StridaException.Status.*;

import java.lang.ref.WeakReference;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.junit.*;
import org.strida.*;

public class SessionTest {
  @Rule public final org.junit.rules.Timeout limit = org.junit.rules.Timeout.seconds(120);
  @Rule public final org.junit.rules.TemporaryFolder folder = new org.junit.rules.TemporaryFolder();

  private static final float[] SUM = {11, 22, 33};

  private static float[] add(Session session) {
    session.setInput("x", Tensor.of(new float[] {1, 2, 3}, 1, 3));
    System.gc();
    session.run();
    return Fixtures.values(session.output("sum"));
  }

  private static Session session(String name, SessionOptions options) {
    try (Model model = Fixtures.open(name)) {
      return new Session(model, options);
    }
  }

  private static Session endless() {
    Session session = session("endless", new SessionOptions());
    Tensor go = Tensor.allocate(DataType.BOOL);
    go.bytes().put((byte) 1);
    session.setInput("go", go);
    return session;
  }

  @Test
  public void modelsOpenFromArraysAndBuffers() throws Exception {
    byte[] bytes = Files.readAllBytes(Paths.get(Fixtures.path("add")));
    ByteBuffer buffer = ByteBuffer.allocateDirect(bytes.length + 9);
    buffer.putInt(0).put(bytes).flip().position(4);
    Model[] models = {Model.open(bytes), Model.open(buffer.asReadOnlyBuffer())};
    buffer = null;
    Arrays.fill(bytes, (byte) 0);
    for (Model model : models) {
      try (Session session = new Session(model)) {
        model.close();
        assertArrayEquals(SUM, add(session), 0);
      }
    }
    Fixtures.assertFails(INVALID_MODEL, "empty", () -> Model.open(new byte[0]));
    Fixtures.assertFails(INVALID_MODEL, "in memory", () -> Model.open(ByteBuffer.allocateDirect(100)));
    Fixtures.assertFails(IO_ERROR, "descriptor -1", () -> Model.openDescriptor(-1, 0, -1));
    Fixtures.assertFails(IO_ERROR, "n\u00f6ne\ud83d\ude00", () -> Model.open("n\u00f6ne\ud83d\ude00"));
    Fixtures.assertRefused(IllegalArgumentException.class, "NUL", () -> Model.open("a\0b"));
    Fixtures.assertRefused(IllegalArgumentException.class, "direct", () -> Model.open(ByteBuffer.allocate(1)));
  }

  @Test
  public void portsAreDescribed() {
    try (Model model = Fixtures.open("add")) {
      Port x = model.getInputs().get(0);
      assertEquals("x float32[rows, 3]", x.toString());
      assertArrayEquals(new long[] {-1, 3}, x.getShape());
      assertEquals(DataType.FLOAT32, x.getType());
      assertTrue(model.getInputs().get(1).hasDefault());
      assertNull(model.getOutputs().get(1).getShape());
      assertTrue(model.summaryJson().contains("Transpose"));
    }
  }

  @Test
  public void anOutputTensorTakesEachRunsShape() {
    try (Session session = session("add", new SessionOptions().threads(2).cores(SessionOptions.Cores.BIG))) {
      Tensor x = Tensor.allocate(DataType.FLOAT32, 3, 3);
      Tensor turned = Tensor.allocate(DataType.FLOAT32, 6);
      session.setOutput("turned", turned);
      session.setInput("x", x.reshape(2, 3));
      session.run();
      assertSame(turned, session.output("turned"));
      assertArrayEquals(new long[] {3, 2}, turned.getShape());
      assertArrayEquals(new float[] {10, 10, 20, 20, 30, 30}, Fixtures.values(turned), 0);
      session.setInput("x", x.reshape(0, 3));
      session.run();
      assertEquals(0, turned.floats().remaining());
      session.setInput("x", x.reshape(3, 3));
      Fixtures.assertFails(INVALID_ARGUMENT, "turned", session::run);
      session.setOutput("turned", null);
      assertArrayEquals(SUM, add(session), 0);
      session.clearBindings();
      Fixtures.assertFails(INVALID_ARGUMENT, "x", session::run);
    }
  }

  @Test
  public void anOutputOutlivesItsBinding() {
    try (Session session = session("add", new SessionOptions())) {
      WeakReference<Tensor> first = new WeakReference<>(bindSum(session));
      add(session);
      bindSum(session);
      assertArrayEquals(SUM, Fixtures.values(session.output("sum")), 0);
      session.clearBindings();
      System.gc();
      assertSame(first.get(), session.output("sum"));
      assertArrayEquals(SUM, Fixtures.values(session.sequenceOutput("sum").get(0)), 0);
    }
  }

  private static Tensor bindSum(Session session) {
    Tensor tensor = Tensor.allocate(DataType.FLOAT32, 3);
    session.setOutput("sum", tensor);
    return tensor;
  }

  @Test
  public void mistakesAreNamed() {
    try (Session session = session("add", new SessionOptions())) {
      Fixtures.assertFails(INVALID_ARGUMENT, "bias", () -> session.setInput("y", null));
      Fixtures.assertFails(INVALID_ARGUMENT, "int64", () -> session.setInput("x", Tensor.of(new long[3], 1, 3)));
      Fixtures.assertFails(INVALID_ARGUMENT, "no outputs", () -> session.output("sum"));
      assertThrows(NullPointerException.class, () -> session.output(null));
    }
    Fixtures.assertFails(INVALID_ARGUMENT, "threads", () -> session("add", new SessionOptions().threads(-1)));
    Class<IllegalArgumentException> wrong = IllegalArgumentException.class;
    Fixtures.assertRefused(wrong, "nativeOrder", () -> Tensor.wrap(ByteBuffer.allocateDirect(4), DataType.FLOAT32));
    Fixtures.assertRefused(wrong, "does not fit", () -> Tensor.wrap(ByteBuffer.allocateDirect(4), DataType.UINT8, 5));
    Fixtures.assertRefused(wrong, "negative", () -> Tensor.allocate(DataType.FLOAT32, -1, 3));
    Fixtures.assertRefused(wrong, "2 GiB", () -> Tensor.allocate(DataType.FLOAT32, 1L << 32, 1L << 32));
    Fixtures.assertRefused(wrong, "but 2 are given", () -> Tensor.of(new float[2], 3));
    Fixtures.assertRefused(IllegalStateException.class, "holds INT32", () -> Tensor.of(new int[1]).floats());
  }

  @Test
  public void aWrappedBufferCountsFromItsPosition() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(20).order(ByteOrder.nativeOrder());
    buffer.putFloat(9).putFloat(1).putFloat(2).putFloat(3).position(4);
    try (Session session = session("add", new SessionOptions())) {
      session.setInput("x", Tensor.wrap(buffer, DataType.FLOAT32, 1, 3));
      session.run();
      assertArrayEquals(SUM, Fixtures.values(session.output("sum")), 0);
    }
  }

  @Test
  public void sequencesAndOptionalsPassThrough() {
    try (Session session = session("lists", new SessionOptions())) {
      session.setSequenceInput("parts", Arrays.asList(Tensor.of(new float[] {1, 2}, 2, 1), Tensor.of(new float[] {3})));
      System.gc();
      session.run();
      assertEquals("[FLOAT32[2, 1], FLOAT32[]]", session.sequenceOutput("same").toString());
      assertEquals(3, session.sequenceOutput("same").get(1).floats().get(), 0);
      assertEquals(2, session.output("length").longs().get());
      Fixtures.assertRefused(IllegalArgumentException.class, "sequenceOutput", () -> session.output("same"));
    }
    try (Session session = session("endless", new SessionOptions())) {
      session.setInput("go", Tensor.allocate(DataType.BOOL));
      session.setInput("x", null);
      session.run();
      assertNull(session.output("y"));
    }
  }

  @Test
  public void stateContinuesUntilItIsReset() {
    try (Session session = session("concat_slice", new SessionOptions().bindState("past", "present"))) {
      session.setInput("x", Tensor.of(new float[] {1, 2, 3}, 1, 3));
      for (int run = 1; run <= 3; ++run) {
        session.run();
        session.trim();
        assertEquals(6 * run, session.output("total").floats().get(), 0);
      }
      assertEquals(3, session.state("past").floats().get(64 * 3 - 1), 0);
      Fixtures.assertFails(INVALID_ARGUMENT, "past", () -> session.cutState("past", 5, 0, 1));
      session.resetState("past");
      session.run();
      assertEquals(6, session.output("total").floats().get(), 0);
    }
  }

  @Test
  public void gpusRunAndKeepTheirPrograms() throws Exception {
    for (String name : System.getProperty("gpus").split(",")) {
      if (name.isEmpty())
        continue;
      SessionOptions.Backend backend = SessionOptions.Backend.valueOf(name);
      byte[] programs;
      String file = folder.getRoot() + "/" + name;
      try (Session session = session("add", new SessionOptions().backend(backend).strict(true).cachePath(file))) {
        assertArrayEquals(SUM, add(session), 0);
        assertFalse(session.statsJson().contains("\"programs_compiled\":0"));
        programs = session.programCache();
      }
      for (SessionOptions options :
          Arrays.asList(new SessionOptions().cache(programs), new SessionOptions().cachePath(file))) {
        try (Session session = session("add", options.backend(backend))) {
          assertArrayEquals(SUM, add(session), 0);
          assertTrue(session.statsJson().contains("\"programs_compiled\":0"));
        }
      }
    }
  }

  @Test
  public void aRunCanBeCancelledOrTimedOut() throws Exception {
    try (Session session = endless()) {
      Future<?> run = CompletableFuture.runAsync(() -> Fixtures.assertFails(CANCELLED, "cancelled", session::run));
      while (!run.isDone()) session.cancel();
      run.get();
      session.setTimeoutMillis(5);
      Fixtures.assertFails(TIMED_OUT, "", session::run);
    }
  }

  @Test
  public void closingEndsARunOnAnotherThread() throws Exception {
    for (int i = 0; i < 50; ++i) {
      Session session = endless();
      Future<RuntimeException> run =
          CompletableFuture.supplyAsync(() -> assertThrows(RuntimeException.class, session::run));
      Thread.sleep(i % 3);
      session.close();
      assertTrue(run.get().getMessage(), run.get().getMessage().matches(".*(cancelled|closed).*"));
    }
  }

  @Test
  public void nothingCrashesAfterClose() {
    Model model = Fixtures.open("add");
    Session session = new Session(model);
    add(session);
    Tensor sum = session.output("sum");
    for (int i = 0; i < 2; ++i) {
      session.close();
      model.close();
    }
    session.cancel();
    assertArrayEquals(SUM, Fixtures.values(sum), 0);
    for (Runnable call :
        Arrays.<Runnable>asList(session::run, session::trim, session::resetState, session::statsJson,
            session::programCache, session::clearBindings,
            ()
                -> session.output("sum"),
            () -> session.setInput("x", sum), () -> session.state("x"), model::summaryJson, () -> new Session(model))) {
      Fixtures.assertRefused(IllegalStateException.class, "closed", call::run);
    }
  }

  @Test
  public void aLoggerHearsButCannotUseTheSession() {
    List<String> heard = new ArrayList<>();
    try (Session session = session("add", new SessionOptions())) {
      Strida.setLogger(Strida.LogLevel.DEBUG, (level, message) -> {
        heard.add(level + " " + message);
        session.close();
      });
      assertArrayEquals(SUM, add(session), 0);
      assertTrue(heard.toString(), heard.get(0).startsWith("DEBUG built a plan"));
    } finally {
      Strida.setLogger(Strida.LogLevel.WARNING, null);
    }
  }
}
