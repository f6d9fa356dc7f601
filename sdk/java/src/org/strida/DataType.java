package org.strida;

/** The type of a tensor's elements. One of under 8 bits is the low bits of a byte. */
public enum DataType {
  /** Of an output whose type the model does not declare. */
  UNKNOWN(0, 0),
  FLOAT32(1, 4),
  UINT8(2, 1),
  INT8(3, 1),
  UINT16(4, 2),
  INT16(5, 2),
  INT32(6, 4),
  INT64(7, 8),
  BOOL(9, 1),
  FLOAT16(10, 2),
  FLOAT64(11, 8),
  UINT32(12, 4),
  UINT64(13, 8),
  BFLOAT16(16, 2),
  FLOAT8_E4M3FN(17, 1),
  FLOAT8_E4M3FNUZ(18, 1),
  FLOAT8_E5M2(19, 1),
  FLOAT8_E5M2FNUZ(20, 1),
  UINT4(21, 1),
  INT4(22, 1),
  FLOAT4_E2M1FN(23, 1),
  FLOAT8_E8M0FNU(24, 1),
  UINT2(25, 1),
  INT2(26, 1),
  FLOAT6_E2M3FN(27, 1),
  FLOAT6_E3M2FN(28, 1);

  private static final DataType[] ALL = values();

  final int number;
  private final int sizeBytes;

  DataType(int number, int sizeBytes) {
    this.number = number;
    this.sizeBytes = sizeBytes;
  }

  public int getSizeBytes() {
    return sizeBytes;
  }

  static DataType of(long number) {
    for (DataType type : ALL) {
      if (type.number == number)
        return type;
    }
    return UNKNOWN;
  }
}
