// For devices whose local memory is small, or no faster than their cache.

#include "params.inc"
PARAMS(ProductParams)
LOCAL(vec4, 4 * LANES)
#define STAGES 0
#define CODED 0
#define HALVES 0
#include "product.inc"
