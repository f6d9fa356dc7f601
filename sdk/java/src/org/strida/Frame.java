package org.strida;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Tells where a picture's pixels are. Keep one, and set it for each frame. The buffers are direct, and count from their
 * positions to their limits. They are read when the frame is converted. A stride of 0 means no padding.
 */
public final class Frame {
  /** The chroma of NV21 and NV12 follows the luma. */
  public enum Format { RGB, BGR, GREY, RGBA, BGRA, NV21, NV12 }

  public enum Encoding { BT601_FULL, BT601_LIMITED, BT709_FULL, BT709_LIMITED }

  private static final int YUV_420_888 = 7;

  // Format, width, height and encoding, and then each plane's offset, size, row stride and pixel stride.
  final int[] fields = new int[4 + 3 * 4];
  final ByteBuffer[] planes = new ByteBuffer[3];

  public Frame set(Format format, int width, int height, ByteBuffer pixels, int rowStride) {
    begin(format.ordinal(), width, height);
    return plane(0, pixels, rowStride, 0);
  }

  /** The three planes of an android.media.Image, or of CameraX's ImageProxy. */
  public Frame setYuv420(int width, int height, ByteBuffer y, int yRowStride, ByteBuffer u, ByteBuffer v,
      int uvRowStride, int uvPixelStride) {
    begin(YUV_420_888, width, height);
    return plane(0, y, yRowStride, 0).plane(1, u, uvRowStride, uvPixelStride).plane(2, v, uvRowStride, uvPixelStride);
  }

  /** For this frame and later ones. The default, BT601_FULL, is that of Android's cameras. */
  public Frame encoding(Encoding encoding) {
    fields[3] = encoding.ordinal();
    return this;
  }

  private void begin(int format, int width, int height) {
    fields[0] = format;
    fields[1] = width;
    fields[2] = height;
    Arrays.fill(fields, 4, fields.length, 0);
    Arrays.fill(planes, null);
  }

  private Frame plane(int index, ByteBuffer buffer, int rowStride, int pixelStride) {
    Native.requireDirect(buffer);
    planes[index] = buffer;
    int at = 4 + 4 * index;
    fields[at] = buffer.position();
    fields[at + 1] = buffer.remaining();
    fields[at + 2] = rowStride;
    fields[at + 3] = pixelStride;
    return this;
  }
}
