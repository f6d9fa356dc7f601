package org.strida;

/**
 * Makes frames into a model's input in one pass, with no allocation. The steps apply in the order of the methods here.
 * Use it on one thread at a time.
 */
public final class FrameConverter {
  /** LETTERBOX and CENTER_CROP keep the proportions, by padding or cutting two sides. */
  public enum Fit { STRETCH, LETTERBOX, CENTER_CROP }

  public enum Channels { RGB, BGR, GREY }

  public enum Layout { NCHW, NHWC }

  // The fields of strida_frame_options, by type.
  private static final int ROTATION = 4, MIRROR = 5, WIDTH = 6, HEIGHT = 7, FIT = 8, CHANNELS = 9, TYPE = 10,
                           LAYOUT = 11;
  private static final int PADDING = 0, MEAN = 3, SCALE = 6;
  private final int[] options = new int[12];
  private final float[] numbers = new float[9];
  private final float[] transform = new float[6];
  private boolean hasConverted;

  /** In the frame as it lies in memory. All 0, the default, is the whole. */
  public FrameConverter crop(int left, int top, int width, int height) {
    return set(0, left).set(1, top).set(2, width).set(3, height);
  }

  /** Clockwise, by a multiple of 90. */
  public FrameConverter rotate(int degrees) {
    return set(ROTATION, degrees);
  }

  /** Swaps left and right. */
  public FrameConverter mirror(boolean value) {
    return set(MIRROR, value ? 1 : 0);
  }

  public FrameConverter fit(Fit fit) {
    return set(FIT, fit.ordinal());
  }

  /** The padding, mean and scale are in this order. GREY takes the first of each. */
  public FrameConverter channels(Channels channels) {
    return set(CHANNELS, channels.ordinal());
  }

  /** The pixel around a letterboxed picture, from 0 to 255. */
  public FrameConverter padding(float first, float second, float third) {
    return set(PADDING, first, second, third);
  }

  /** An element is (pixel - mean) * scale. */
  public FrameConverter mean(float first, float second, float third) {
    return set(MEAN, first, second, third);
  }

  /** The default is 1/255 for FLOAT32, and 1 for UINT8 and INT8. */
  public FrameConverter scale(float first, float second, float third) {
    return set(SCALE, first, second, third);
  }

  public FrameConverter layout(Layout layout) {
    return set(LAYOUT, layout.ordinal());
  }

  /** The tensor's shape, which may lack the batch of 1, gives the size. */
  public void convert(Frame frame, Tensor tensor) {
    boolean isPlanar = options[LAYOUT] == Layout.NCHW.ordinal();
    int channels = options[CHANNELS] == Channels.GREY.ordinal() ? 1 : 3;
    int first = tensor.rank - 3;
    if (!(first == 0 || first == 1 && tensor.size(0) == 1) || tensor.size(isPlanar ? first : first + 2) != channels) {
      throw new IllegalArgumentException("the tensor is " + tensor + ", but the layout and channels need "
          + (isPlanar ? "[1, " + channels + ", H, W]" : "[1, H, W, " + channels + "]"));
    }
    int down = isPlanar ? first + 1 : first;
    set(HEIGHT, tensor.size(down)).set(WIDTH, tensor.size(down + 1)).set(TYPE, tensor.getType().number);
    Native.convertFrame(frame.fields, frame.planes, options, numbers, tensor.memory, transform);
    hasConverted = true;
  }

  /** Takes left, top, right and bottom, from {@code offset} on, from the last tensor's pixels to its frame's. */
  public void mapBox(float[] boxes, int offset) {
    requireTransform();
    if (offset < 0 || offset > boxes.length - 4)
      throw new IndexOutOfBoundsException("there are not 4 numbers from " + offset + " on");
    Native.mapBox(transform, boxes, offset);
  }

  /** Gives the six numbers that take (x, y) back to m[0] * x + m[1] * y + m[2] and m[3] * x + m[4] * y + m[5]. */
  public void getTransform(float[] m) {
    requireTransform();
    System.arraycopy(transform, 0, m, 0, transform.length);
  }

  private void requireTransform() {
    if (!hasConverted)
      throw new IllegalStateException("no frame has been converted yet");
  }

  private FrameConverter set(int field, int value) {
    options[field] = value;
    return this;
  }

  private FrameConverter set(int field, float first, float second, float third) {
    numbers[field] = first;
    numbers[field + 1] = second;
    numbers[field + 2] = third;
    return this;
  }
}
