// As product.comp, for compressed weights.

#include "params.inc"
PARAMS(ProductParams)
LOCAL(vec4, 4 * LANES)
#define STAGES 0
#define CODED 1
#define HALVES 0
#include "product.inc"
