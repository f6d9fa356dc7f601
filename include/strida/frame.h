// The C API of camera frames: pixels become a model's input in one pass. The rules of strida.h apply. See
// docs/frames.md.
#ifndef STRIDA_FRAME_H_
#define STRIDA_FRAME_H_

#include "strida/strida.h"

// NOLINTBEGIN(modernize-*): this header is C.
#ifdef __cplusplus
extern "C" {
#endif

// One byte for each channel, in the order of the name.
typedef int32_t strida_pixel_format;
enum {
  STRIDA_RGB = 0,
  STRIDA_BGR = 1,
  STRIDA_GREY = 2,
  STRIDA_RGBA = 3,
  STRIDA_BGRA = 4,
  // These have a plane of Y, and chroma at half its width and height, rounded up.
  STRIDA_NV21 = 5,         // A second plane of V, U pairs. If its `data` is null, it follows the rows of the first.
  STRIDA_NV12 = 6,         // The same, with U, V pairs.
  STRIDA_YUV_420_888 = 7,  // A plane of U and one of V, which may interleave.
};

typedef int32_t strida_yuv_encoding;
enum {
  STRIDA_BT601_FULL = 0,     // JPEG's, and the default of Android's cameras.
  STRIDA_BT601_LIMITED = 1,  // Y from 16 to 235, as OpenCV takes it.
  STRIDA_BT709_FULL = 2,
  STRIDA_BT709_LIMITED = 3,
};

typedef struct strida_plane {
  const void* data;
  size_t size_bytes;           // It need reach only to the last sample.
  int32_t row_stride_bytes;    // 0: no padding.
  int32_t pixel_stride_bytes;  // 0: no padding.
} strida_plane;

// It owns nothing.
typedef struct strida_frame {
  strida_pixel_format format;
  int32_t width;
  int32_t height;
  strida_plane planes[3];  // As many as the format has.
  strida_yuv_encoding encoding;
} strida_frame;

typedef int32_t strida_fit;
enum {
  STRIDA_STRETCH = 0,
  STRIDA_LETTERBOX = 1,    // Keeps the proportions, and pads two sides.
  STRIDA_CENTER_CROP = 2,  // Keeps the proportions, and cuts two sides.
};

typedef int32_t strida_frame_layout;
enum {
  STRIDA_NCHW = 0,
  STRIDA_NHWC = 1,
};

// In the order in which they apply. Zero is each field's default, and it may gain fields.
typedef struct strida_frame_options {
  size_t struct_size;
  int32_t crop[4];           // Left, top, width and height, in the frame as it lies in memory. All 0: the whole.
  int32_t rotation_degrees;  // Clockwise, a multiple of 90.
  int32_t mirror;            // 1 then swaps left and right.
  int32_t width;             // Of the tensor. These two have no default.
  int32_t height;
  strida_fit fit;
  strida_pixel_format channels;  // STRIDA_RGB, STRIDA_BGR or STRIDA_GREY. The next three are in this order.
  float padding[3];              // The pixel around a letterboxed picture, from 0 to 255.
  float mean[3];                 // An element is (pixel - mean) * scale.
  float scale[3];                // All 0: 1/255 for float32, and 1 for integers.
  strida_dtype dtype;  // STRIDA_FLOAT32 (the default), or STRIDA_UINT8 or STRIDA_INT8, which round and saturate.
  strida_frame_layout layout;
  int32_t reserved;  // 0.
} strida_frame_options;

// Takes a point of the tensor back to the frame: to m[0] * x + m[1] * y + m[2] across, and m[3] * x + m[4] * y + m[5]
// down. In both, (0, 0) is the top left corner of the first pixel.
typedef struct strida_transform {
  float m[6];
} strida_transform;

// Fills the start of `tensor`, which is aligned to its element size. It allocates nothing, and works on the calling
// thread. `transform` may be null.
STRIDA_API strida_status strida_frame_to_tensor(const strida_frame* frame, const strida_frame_options* options,
                                                void* tensor, size_t size_bytes, strida_transform* transform);

// Takes left, top, right and bottom from the tensor to the frame, in place. It does not clip them.
STRIDA_API strida_status strida_transform_box(const strida_transform* transform, float* box);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_FRAME_H_
