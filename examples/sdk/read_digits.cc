// Reads a line of digits from a grey picture: read_digits_cpp digits.strida sample.pgm
#include <fstream>
#include <iostream>
#include <iterator>
#include <strida/frame.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: read_digits_cpp MODEL.strida PICTURE.pgm");

  // A binary PGM file stands in for a camera.
  std::ifstream file(argv[2], std::ios::binary);
  std::string magic;
  int16_t width = 0;
  int16_t height = 0;
  int white = 0;
  (file >> magic >> width >> height >> white).ignore();
  if (magic != "P5" || white != 255 || width <= 0 || height <= 0)
    throw std::runtime_error("the picture is not a binary PGM file of 8 bits");
  const std::string pixels(std::istreambuf_iterator<char>(file), {});

  const strida::FrameOptions options = {.width = width * 32 / height, .height = 32, .channels = STRIDA_GREY};
  std::vector<float> image(options.width * options.height);
  strida::FrameToTensor({STRIDA_GREY, width, height, {{pixels.data(), pixels.size()}}}, options, image);

  strida::Session session(strida::Model::Open(argv[1]));
  const int64_t shape[] = {1, 1, options.height, options.width};
  session.SetInput("image", {shape, image.data()});
  session.Run();
  for (const int64_t digit : session.output("digits").tensor().elements<int64_t>()) std::cout << digit;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
