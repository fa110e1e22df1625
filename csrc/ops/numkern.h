#pragma once

// The whole C++ interface, installed as <numkern/numkern.h> with the headers that it includes. A
// declaration there keeps working in later releases, unless a comment marks it as internal.

#include "core/error.h"
#include "ops/blas.h"
#include "ops/classic_blas.h"
#include "ops/copies.h"
#include "ops/creation.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/convolution.h"
#include "ops/nn/cross_entropy.h"
#include "ops/nn/dropout.h"
#include "ops/nn/linear.h"
#include "ops/nn/pooling.h"
#include "ops/pad.h"
#include "ops/products.h"
#include "ops/quantize.h"
#include "ops/random.h"
#include "ops/rearrange.h"
#include "ops/reductions.h"
#include "ops/scan.h"
#include "ops/softmax.h"
#include "ops/views.h"
