// For devices with 64 lanes and 8 KiB of fast local memory.

#include "params.inc"
PARAMS(ProductParams)
LOCAL(vec4, 512)
#define STAGES 1
#define CODED 0
#define HALVES 0
#include "product.inc"
