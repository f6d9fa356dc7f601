package org.strida;

/** What belongs to the whole process. */
public final class Strida {
  public enum LogLevel { WARNING, INFO, DEBUG }

  /** Called on the thread of the call that it tells of. It must not use a session. What it throws is dropped. */
  public interface Logger {
    void log(LogLevel level, String message);
  }

  private static volatile Logger logger;

  private Strida() {}

  public static String getVersion() {
    return Native.decode(Native.version());
  }

  /** The CPU, and each GPU API's devices or why it has none. It loads the drivers that there are. */
  public static String devicesJson() {
    return Native.decode(Native.devicesJson());
  }

  /** For messages up to a level. Null removes the logger. */
  public static void setLogger(LogLevel level, Logger newLogger) {
    int number = newLogger == null ? 0 : level.ordinal() + 1;
    logger = newLogger;
    Native.setLogLevel(number);
  }

  static void relay(int level, String message) {
    Logger current = logger;
    if (current != null)
      current.log(LogLevel.values()[level - 1], message);
  }
}
