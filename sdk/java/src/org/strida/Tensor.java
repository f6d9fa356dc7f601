package org.strida;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;

/**
 * Dense, row-major elements in a direct buffer. The garbage collector owns it, so it needs no closing and stays valid
 * when its session has gone. It has no lock: leave it alone while a run uses it.
 *
 * <p>Each view of the elements is one object, which its accessor rewinds. So a frame need allocate nothing.
 */
public final class Tensor {
  final ByteBuffer memory; // Never handed out, so it always spans all the room.
  final long[] shape = new long[Native.MAX_RANK];
  int rank;
  private DataType type;
  private int count;

  private final ByteBuffer bytes;
  private FloatBuffer floats;
  private IntBuffer ints;
  private LongBuffer longs;

  private Tensor(ByteBuffer memory, DataType type, long[] shape) {
    this.memory = memory.order(ByteOrder.nativeOrder());
    this.type = type;
    bytes = memory.duplicate().order(ByteOrder.nativeOrder());
    reshape(shape);
  }

  /** Zeros. */
  public static Tensor allocate(DataType type, long... shape) {
    long[] sizes = shape.clone();
    return new Tensor(ByteBuffer.allocateDirect(count(type, sizes) * type.getSizeBytes()), type, sizes);
  }

  /** Uses a direct buffer from its position to its limit, with the elements in the machine's byte order. */
  public static Tensor wrap(ByteBuffer buffer, DataType type, long... shape) {
    Native.requireDirect(buffer);
    if (buffer.isReadOnly())
      throw new IllegalArgumentException("the buffer is read-only; give one that can be written");
    if (type.getSizeBytes() > 1 && buffer.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "the buffer is " + buffer.order() + "; call order(ByteOrder.nativeOrder()) before filling it");
    }
    return new Tensor(buffer.slice(), type, shape);
  }

  /** A copy of the values. */
  public static Tensor of(float[] values, long... shape) {
    Tensor tensor = allocate(DataType.FLOAT32, shape).expect(values.length);
    tensor.floats().put(values);
    return tensor;
  }

  public static Tensor of(int[] values, long... shape) {
    Tensor tensor = allocate(DataType.INT32, shape).expect(values.length);
    tensor.ints().put(values);
    return tensor;
  }

  public static Tensor of(long[] values, long... shape) {
    Tensor tensor = allocate(DataType.INT64, shape).expect(values.length);
    tensor.longs().put(values);
    return tensor;
  }

  public DataType getType() {
    return type;
  }

  /** A copy. */
  public long[] getShape() {
    return Arrays.copyOf(shape, rank);
  }

  public int getRank() {
    return rank;
  }

  public int size(int axis) {
    if (axis < 0 || axis >= rank)
      throw new IndexOutOfBoundsException(this + " has no axis " + axis);
    return Math.toIntExact(shape[axis]);
  }

  public int getCount() {
    return count;
  }

  /** Gives it any shape that its memory has room for. A session sees that once the input is set again. */
  public Tensor reshape(long... newShape) {
    int newCount = count(type, newShape);
    if (newCount * type.getSizeBytes() > memory.capacity()) {
      throw new IllegalArgumentException(
          type + Arrays.toString(newShape) + " does not fit in " + memory.capacity() + " bytes");
    }
    System.arraycopy(newShape, 0, shape, 0, newShape.length);
    rank = newShape.length;
    count = newCount;
    return this;
  }

  /** For any type. */
  public ByteBuffer bytes() {
    bytes.clear().limit(count * type.getSizeBytes());
    return bytes;
  }

  public FloatBuffer floats() {
    require(DataType.FLOAT32);
    if (floats == null)
      floats = memory.asFloatBuffer();
    floats.clear().limit(count);
    return floats;
  }

  public IntBuffer ints() {
    require(DataType.INT32);
    if (ints == null)
      ints = memory.asIntBuffer();
    ints.clear().limit(count);
    return ints;
  }

  public LongBuffer longs() {
    require(DataType.INT64);
    if (longs == null)
      longs = memory.asLongBuffer();
    longs.clear().limit(count);
    return longs;
  }

  @Override
  public String toString() {
    return type + Arrays.toString(getShape());
  }

  /** A copy of one tensor of a native value. */
  static Tensor copyOf(long value, int index) {
    long[] description = new long[Native.DESCRIPTION_LENGTH];
    Native.describe(value, index, description);
    Tensor tensor = allocate(DataType.of(description[0]), Arrays.copyOfRange(description, 2, 2 + (int) description[1]));
    Native.copyElements(value, index, tensor.memory);
    return tensor;
  }

  /** Takes the type and shape of what a run has written into the memory. */
  void become(long[] description) {
    type = DataType.of(description[0]);
    rank = (int) description[1];
    System.arraycopy(description, 2, shape, 0, rank);
    count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= (int) shape[axis];
  }

  private static int count(DataType type, long[] shape) {
    if (type == DataType.UNKNOWN)
      throw new IllegalArgumentException("a tensor needs a type other than UNKNOWN");
    if (shape.length > Native.MAX_RANK)
      throw new IllegalArgumentException("a tensor has at most " + Native.MAX_RANK + " axes");
    double count = 1;
    for (long size : shape) {
      if (size < 0)
        throw new IllegalArgumentException(
            Arrays.toString(shape) + " has a negative size; choose one for each open axis");
      count = size == 0 ? 0 : count * size;
    }
    if (count * type.getSizeBytes() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          type + Arrays.toString(shape) + " is over 2 GiB, which no Java buffer can hold");
    }
    return (int) count;
  }

  private Tensor expect(int values) {
    if (values != count)
      throw new IllegalArgumentException(this + " has " + count + " elements, but " + values + " are given");
    return this;
  }

  private void require(DataType wanted) {
    if (type != wanted)
      throw new IllegalStateException("the tensor holds " + type + ", not " + wanted);
  }
}
