import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.FloatBuffer;
import org.junit.function.ThrowingRunnable;
import org.strida.Model;
import org.strida.StridaException;
import org.strida.Tensor;

/** The models are those of test/bindings/write_test_models.cc. */
final class Fixtures {
  private Fixtures() {}

  static String path(String name) {
    return System.getProperty("models") + "/" + name + ".strida";
  }

  static Model open(String name) {
    return Model.open(path(name));
  }

  static float[] values(Tensor tensor) {
    FloatBuffer floats = tensor.floats();
    float[] values = new float[floats.remaining()];
    floats.get(values);
    return values;
  }

  static <T extends Throwable> T assertRefused(Class<T> kind, String words, ThrowingRunnable call) {
    T error = assertThrows(kind, call);
    assertTrue(error.getMessage(), error.getMessage().contains(words));
    return error;
  }

  static void assertFails(StridaException.Status status, String words, ThrowingRunnable call) {
    assertEquals(status, assertRefused(StridaException.class, words, call).getStatus());
  }
}
