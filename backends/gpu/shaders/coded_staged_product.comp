// As staged_product.comp, for compressed weights.

#include "params.inc"
PARAMS(ProductParams)
LOCAL(vec4, 512)
#define STAGES 1
#define CODED 1
#define HALVES 0
#include "product.inc"
