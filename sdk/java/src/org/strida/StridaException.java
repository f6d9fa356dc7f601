package org.strida;

/** A failure in the engine. The message names the cause, and the session stays usable. */
public final class StridaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The statuses of the C API. */
  public enum Status {
    INVALID_ARGUMENT,
    INVALID_MODEL,
    UNSUPPORTED,
    IO_ERROR,
    OUT_OF_MEMORY,
    INTERNAL_ERROR,
    CANCELLED,
    TIMED_OUT,
    DEVICE_ERROR
  }

  private final Status status;

  StridaException(int number, String message) {
    super(message);
    Status[] all = Status.values();
    status = number >= 1 && number <= all.length ? all[number - 1] : Status.INTERNAL_ERROR;
  }

  public Status getStatus() {
    return status;
  }
}
