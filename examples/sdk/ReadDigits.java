// Reads a line of digits from a picture: java ReadDigits.java digits.strida sample.png
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import javax.imageio.ImageIO;
import org.strida.*;

public class ReadDigits {
  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2)
      throw new IllegalArgumentException("usage: ReadDigits MODEL.strida PICTURE");

    // A file stands in for a camera.
    BufferedImage picture = ImageIO.read(new File(arguments[1]));
    if (picture == null)
      throw new IOException(arguments[1] + " is not a PNG or JPEG file");
    int width = picture.getWidth();
    int height = picture.getHeight();
    ByteBuffer pixels = ByteBuffer.allocateDirect(4 * width * height).order(ByteOrder.LITTLE_ENDIAN);
    pixels.asIntBuffer().put(picture.getRGB(0, 0, width, height, null, 0, width));
    Frame frame = new Frame().set(Frame.Format.BGRA, width, height, pixels, 0);

    try (Model model = Model.open(arguments[0]); Session session = new Session(model)) {
      Tensor image = Tensor.allocate(DataType.FLOAT32, 1, 1, 32, width * 32 / height);
      new FrameConverter().channels(FrameConverter.Channels.GREY).convert(frame, image);
      session.setInput("image", image);
      session.run();
      for (LongBuffer digits = session.output("digits").longs(); digits.hasRemaining();) System.out.print(digits.get());
      System.out.println();
    }
  }
}
