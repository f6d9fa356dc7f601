import static org.junit.Assert.*;
import static org.strida.StridaException.Status.*;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import org.junit.Test;
import org.strida.*;

public class FrameTest {
  private static ByteBuffer direct(int... values) {
    ByteBuffer buffer = ByteBuffer.allocateDirect(values.length + 1).put((byte) 99);
    for (int value : values) buffer.put((byte) value);
    buffer.position(1);
    return buffer;
  }

  @Test
  public void everyOptionReachesTheEngine() {
    Frame frame = new Frame().set(Frame.Format.RGBA, 3, 1, direct(0, 0, 0, 0, 10, 20, 30, 0, 40, 50, 60, 0), 0);
    FrameConverter converter = new FrameConverter()
                                   .crop(1, 0, 2, 1)
                                   .rotate(90)
                                   .mirror(true)
                                   .fit(FrameConverter.Fit.LETTERBOX)
                                   .channels(FrameConverter.Channels.BGR)
                                   .padding(7, 8, 9)
                                   .mean(1, 2, 3)
                                   .scale(1, 2, 3)
                                   .layout(FrameConverter.Layout.NHWC);
    Tensor tensor = Tensor.allocate(DataType.FLOAT32, 1, 2, 2, 3);
    converter.convert(frame, tensor);
    assertArrayEquals(new float[] {29, 36, 21, 6, 12, 18, 59, 96, 111, 6, 12, 18}, Fixtures.values(tensor), 0);
    float[] boxes = {5, 0, 1, 1, 2};
    converter.mapBox(boxes, 1);
    assertArrayEquals(new float[] {5, 2, 0, 3, 1}, boxes, 0);
    float[] transform = new float[6];
    converter.getTransform(transform);
    assertArrayEquals(new float[] {0, 1, 1, 1, 0, 0}, transform, 0);
  }

  @Test
  public void threePlanesMayInterleave() {
    ByteBuffer v = direct(240, 90, 240, 90);
    ByteBuffer u = v.duplicate();
    u.position(2);
    v.limit(4);
    Frame frame =
        new Frame().encoding(Frame.Encoding.BT601_LIMITED).setYuv420(4, 1, direct(81, 81, 81, 81), 8, u, v, 8, 2);
    Tensor tensor = Tensor.allocate(DataType.UINT8, 3, 1, 1);
    new FrameConverter().convert(frame, tensor);
    assertEquals(direct(254, 0, 0), tensor.bytes());
  }

  @Test
  public void mistakesAreNamed() {
    FrameConverter converter = new FrameConverter();
    Frame frame = new Frame().set(Frame.Format.NV21, 2, 2, direct(1, 2, 3, 4, 5), 0);
    Fixtures.assertFails(
        INVALID_ARGUMENT, "chroma", () -> converter.convert(frame, Tensor.allocate(DataType.FLOAT32, 3, 2, 2)));
    Fixtures.assertFails(
        INVALID_ARGUMENT, "0 by 0", () -> converter.convert(new Frame(), Tensor.allocate(DataType.FLOAT32, 3, 2, 2)));
    Fixtures.assertRefused(IllegalArgumentException.class, "[1, 3, H, W]",
        () -> converter.convert(frame, Tensor.allocate(DataType.FLOAT32, 1, 2, 2, 3)));
    Fixtures.assertRefused(
        IllegalArgumentException.class, "direct", () -> frame.set(Frame.Format.GREY, 1, 1, ByteBuffer.allocate(1), 0));
    Fixtures.assertRefused(IllegalStateException.class, "no frame", () -> converter.mapBox(new float[4], 0));
  }

  @Test
  public void aFrameAllocatesNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long thread = Thread.currentThread().getId();
    ByteBuffer pixels = direct(255, 255, 255, 255, 128, 128);
    Frame frame = new Frame();
    FrameConverter converter = new FrameConverter().layout(FrameConverter.Layout.NHWC);
    ByteBuffer memory = ByteBuffer.allocateDirect(48).order(java.nio.ByteOrder.nativeOrder());
    Tensor picture = Tensor.wrap(memory, DataType.FLOAT32, 2, 2, 3);
    Tensor rows = Tensor.wrap(memory, DataType.FLOAT32, 4, 3);
    Tensor sum = Tensor.allocate(DataType.FLOAT32, 4, 3);
    float[] box = new float[4];
    try (Model model = Fixtures.open("add"); Session session = new Session(model)) {
      session.setOutput("sum", sum);
      long fewest = Long.MAX_VALUE; // The virtual machine may allocate for itself, in some rounds.
      float total = 0;
      for (int round = 0; round < 5; ++round) {
        long start = threads.getThreadAllocatedBytes(thread);
        long before = threads.getThreadAllocatedBytes(thread);
        for (int i = 0; i < 20; ++i) {
          converter.convert(frame.set(Frame.Format.NV21, 2, 2, pixels, 0), picture);
          session.setInput("x", rows);
          session.run();
          total += session.output("sum").floats().get(11);
          converter.mapBox(box, 0);
        }
        fewest = Math.min(fewest, threads.getThreadAllocatedBytes(thread) - before - (before - start));
      }
      assertEquals(0, fewest);
      assertEquals(100 * 31, total, 0.01);
    }
  }
}
