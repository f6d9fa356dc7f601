// As coded_product.comp, in float16 arithmetic.

#include "params.inc"
PARAMS(ProductParams)
LOCAL(vec4, 4 * LANES)
#define STAGES 0
#define CODED 1
#define HALVES 1
#include "product.inc"
