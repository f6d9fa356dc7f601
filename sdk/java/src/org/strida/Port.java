package org.strida;

/** What a model declares about an input or output. For a sequence, the type and shape are those of the elements. */
public final class Port {
  private final String name;
  private final String description;
  private final DataType type;
  private final long[] shape;
  private final boolean isSequence;
  private final boolean isOptional;
  private final boolean hasDefault;

  Port(String name, String description, DataType type, long[] shape, boolean isSequence, boolean isOptional,
      boolean hasDefault) {
    this.name = name;
    this.description = description;
    this.type = type;
    this.shape = shape;
    this.isSequence = isSequence;
    this.isOptional = isOptional;
    this.hasDefault = hasDefault;
  }

  public String getName() {
    return name;
  }

  public DataType getType() {
    return type;
  }

  /** With -1 where any size will do. Null if the rank is unknown. */
  public long[] getShape() {
    return shape == null ? null : shape.clone();
  }

  public boolean isSequence() {
    return isSequence;
  }

  /** Whether it may be absent. */
  public boolean isOptional() {
    return isOptional;
  }

  /** Whether this input has a value of its own, and so may be left out. */
  public boolean hasDefault() {
    return hasDefault;
  }

  @Override
  public String toString() {
    return name + " " + description;
  }
}
