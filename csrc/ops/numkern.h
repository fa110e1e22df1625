#pragma once

// The whole C++ interface, installed as <numkern/numkern.h> with the headers that it includes. A
// declaration there keeps working in later releases, unless a comment marks it as internal.

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/devices.h"
#include "ops/arrays/pad.h"
#include "ops/arrays/parts.h"
#include "ops/arrays/rearrange.h"
#include "ops/arrays/views.h"
#include "ops/linalg/blas.h"
#include "ops/linalg/classic_blas.h"
#include "ops/linalg/products.h"
#include "ops/math/elementwise.h"
#include "ops/math/quantize.h"
#include "ops/math/reductions.h"
#include "ops/math/scan.h"
#include "ops/math/softmax.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/convolution.h"
#include "ops/nn/cross_entropy.h"
#include "ops/nn/dropout.h"
#include "ops/nn/linear.h"
#include "ops/nn/pooling.h"
#include "ops/random/random.h"
