// stb's implementation, with only the decoders that the command offers.
#include <cstdlib>

// What a damaged picture leaves unset is then zero, and not what the memory held before.
#define STBI_MALLOC(size) std::calloc(size, 1)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_resize.h>
