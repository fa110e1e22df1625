#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "backends/cuda/api/declare.h"
#include "backends/cuda/api/driver.h"

namespace nk::cuda::dnn {

using Handle = struct OpaqueCudnn*;

#define NK_CUDNN_CONSTANTS(X)                                                            \
  X(kPartsDiffer, CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH, 1002)                        \
  X(kPartDidNotLoad, CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, 1008)                       \
  X(kNotSupported, CUDNN_STATUS_NOT_SUPPORTED, 3000)                                     \
  X(kHostAllocationFailed, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, 4003)     \
  X(kDeviceAllocationFailed, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004) \
  X(kFloat32, CUDNN_DATA_FLOAT, 0)                                                       \
  X(kFloat64, CUDNN_DATA_DOUBLE, 1)                                                      \
  X(kFloat16, CUDNN_DATA_HALF, 2)                                                        \
  X(kInt32, CUDNN_DATA_INT32, 4)                                                         \
  X(kBool, CUDNN_DATA_BOOLEAN, 11)                                                       \
  X(kBFloat16, CUDNN_DATA_BFLOAT16, 9)                                                   \
  X(kCrossCorrelation, CUDNN_CROSS_CORRELATION, 1)                                       \
  X(kFallbackList, CUDNN_HEUR_MODE_FALLBACK, 2)                                          \
  X(kRankedList, CUDNN_HEUR_MODE_A, 3)                                                   \
  X(kAsHandle, CUDNN_TYPE_HANDLE, 0)                                                     \
  X(kAsDataType, CUDNN_TYPE_DATA_TYPE, 1)                                                \
  X(kAsBool, CUDNN_TYPE_BOOLEAN, 2)                                                      \
  X(kAsInt64, CUDNN_TYPE_INT64, 3)                                                       \
  X(kAsFloat, CUDNN_TYPE_FLOAT, 4)                                                       \
  X(kAsDouble, CUDNN_TYPE_DOUBLE, 5)                                                     \
  X(kAsPointer, CUDNN_TYPE_VOID_PTR, 6)                                                  \
  X(kAsConvolutionMode, CUDNN_TYPE_CONVOLUTION_MODE, 7)                                  \
  X(kAsHeuristicMode, CUDNN_TYPE_HEUR_MODE, 8)                                           \
  X(kAsNumericalNote, CUDNN_TYPE_NUMERICAL_NOTE, 11)                                     \
  X(kAsFunction, CUDNN_TYPE_POINTWISE_MODE, 14)                                          \
  X(kAsReduction, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 18)                                \
  X(kAsDescriptor, CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                                    \
  X(kAsBehaviorNote, CUDNN_TYPE_BEHAVIOR_NOTE, 19)                                       \
  X(kTensor, CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                                        \
  X(kTensorAlignment, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                             \
  X(kTensorDataType, CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                                   \
  X(kTensorShape, CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                                     \
  X(kTensorStrides, CUDNN_ATTR_TENSOR_STRIDES, 903)                                      \
  X(kTensorId, CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                                         \
  X(kTensorIsVirtual, CUDNN_ATTR_TENSOR_IS_VIRTUAL, 907)                                 \
  X(kTensorIsOnHost, CUDNN_ATTR_TENSOR_IS_BY_VALUE, 908)                                 \
  X(kWindow, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                                    \
  X(kWindowComputeType, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100)                           \
  X(kWindowMode, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101)                                  \
  X(kWindowDilation, CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                              \
  X(kWindowStride, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                           \
  X(kWindowPaddingAfter, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104)                      \
  X(kWindowPaddingBefore, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                      \
  X(kWindowRank, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106)                               \
  X(kForward, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10)                \
  X(kForwardAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700)                  \
  X(kForwardBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701)                    \
  X(kForwardWindow, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)             \
  X(kForwardW, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)                          \
  X(kForwardX, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)                          \
  X(kForwardY, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)                          \
  X(kData, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, 12)             \
  X(kDataAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, 706)                    \
  X(kDataBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, 707)                      \
  X(kDataWindow, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, 708)               \
  X(kDataW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, 709)                            \
  X(kDataX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, 710)                           \
  X(kDataY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, 711)                           \
  X(kFilter, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, 11)         \
  X(kFilterAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, 712)                \
  X(kFilterBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, 713)                  \
  X(kFilterWindow, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, 714)           \
  X(kFilterW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, 715)                       \
  X(kFilterX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, 716)                        \
  X(kFilterY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, 717)                       \
  X(kFunction, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, 0)                                    \
  X(kFunctionMode, CUDNN_ATTR_POINTWISE_MODE, 0)                                         \
  X(kFunctionComputeType, CUDNN_ATTR_POINTWISE_MATH_PREC, 1)                             \
  X(kFunctionAxis, CUDNN_ATTR_POINTWISE_AXIS, 9)                                         \
  X(kAdd, CUDNN_POINTWISE_ADD, 0)                                                        \
  X(kMultiply, CUDNN_POINTWISE_MUL, 1)                                                   \
  X(kDivide, CUDNN_POINTWISE_DIV, 6)                                                     \
  X(kSubtract, CUDNN_POINTWISE_SUB, 9)                                                   \
  X(kExp, CUDNN_POINTWISE_EXP, 13)                                                       \
  X(kLog, CUDNN_POINTWISE_LOG, 15)                                                       \
  X(kIdentity, CUDNN_POINTWISE_IDENTITY, 21)                                             \
  X(kGreaterEqual, CUDNN_POINTWISE_CMP_GE, 303)                                          \
  X(kPosition, CUDNN_POINTWISE_GEN_INDEX, 501)                                           \
  X(kSelect, CUDNN_POINTWISE_BINARY_SELECT, 601)                                         \
  X(kMap, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, 13)                              \
  X(kMapFunction, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 750)                     \
  X(kMapFirst, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 751)                                \
  X(kMapSecond, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, 752)                               \
  X(kMapThird, CUDNN_ATTR_OPERATION_POINTWISE_TDESC, 758)                                \
  X(kMapResult, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 753)                               \
  X(kProductOptions, CUDNN_BACKEND_MATMUL_DESCRIPTOR, 18)                                \
  X(kProductComputeType, CUDNN_ATTR_MATMUL_COMP_TYPE, 1500)                              \
  X(kProduct, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, 19)                             \
  X(kProductA, CUDNN_ATTR_OPERATION_MATMUL_ADESC, 1520)                                  \
  X(kProductB, CUDNN_ATTR_OPERATION_MATMUL_BDESC, 1521)                                  \
  X(kProductResult, CUDNN_ATTR_OPERATION_MATMUL_CDESC, 1522)                             \
  X(kProductHow, CUDNN_ATTR_OPERATION_MATMUL_DESC, 1523)                                 \
  X(kReductionOptions, CUDNN_BACKEND_REDUCTION_DESCRIPTOR, 21)                           \
  X(kReductionOperator, CUDNN_ATTR_REDUCTION_OPERATOR, 1600)                             \
  X(kReductionComputeType, CUDNN_ATTR_REDUCTION_COMP_TYPE, 1601)                         \
  X(kSum, CUDNN_REDUCE_TENSOR_ADD, 0)                                                    \
  X(kMax, CUDNN_REDUCE_TENSOR_MAX, 3)                                                    \
  X(kReduction, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, 22)                        \
  X(kReductionInput, CUDNN_ATTR_OPERATION_REDUCTION_XDESC, 1610)                         \
  X(kReductionResult, CUDNN_ATTR_OPERATION_REDUCTION_YDESC, 1611)                        \
  X(kReductionHow, CUDNN_ATTR_OPERATION_REDUCTION_DESC, 1612)                            \
  X(kReshape, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, 31)                            \
  X(kReshapeInput, CUDNN_ATTR_OPERATION_RESHAPE_XDESC, 2200)                             \
  X(kReshapeResult, CUDNN_ATTR_OPERATION_RESHAPE_YDESC, 2201)                            \
  X(kGraph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                                 \
  X(kGraphHandle, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800)                                 \
  X(kGraphOperations, CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                                \
  X(kHeuristic, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                                  \
  X(kHeuristicMode, CUDNN_ATTR_ENGINEHEUR_MODE, 200)                                     \
  X(kHeuristicGraph, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201)                         \
  X(kHeuristicResults, CUDNN_ATTR_ENGINEHEUR_RESULTS, 202)                               \
  X(kConfiguration, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                               \
  X(kConfigurationEngine, CUDNN_ATTR_ENGINECFG_ENGINE, 300)                              \
  X(kEngine, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                                         \
  X(kEngineIndex, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 1301)                                  \
  X(kEngineNumericalNotes, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)                       \
  X(kEngineBehaviorNotes, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 1305)                         \
  X(kPlan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                                   \
  X(kPlanHandle, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400)                                  \
  X(kPlanConfiguration, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401)                    \
  X(kPlanWorkspaceBytes, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)                  \
  X(kArguments, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                               \
  X(kArgumentIds, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                              \
  X(kArgumentAddresses, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                     \
  X(kArgumentWorkspace, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                         \
  X(kUsesTensorCores, CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 0)                               \
  X(kNarrowsInputs, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, 1)                         \
  X(kNarrowsSums, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, 2)                   \
  X(kUsesFft, CUDNN_NUMERICAL_NOTE_FFT, 3)                                               \
  X(kIsNondeterministic, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 4)                       \
  X(kUsesWinograd, CUDNN_NUMERICAL_NOTE_WINOGRAD, 5)                                     \
  X(kUsesWinograd4x4, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4, 6)                         \
  X(kUsesWinograd6x6, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6, 7)                         \
  X(kUsesWinograd13x13, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13, 8)                     \
  X(kIsCompiledAtRunTime, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, 0)

// clang-format off
#define NK_CUDNN_FUNCTIONS(X)                                                                    \
  X(get_version, cudnnGetVersion, std::size_t())                                                 \
  X(get_cuda_version, cudnnGetCudartVersion, std::size_t())                                      \
  X(get_error_text, cudnnGetErrorString, const char*(int))                                       \
  X(get_last_error, cudnnGetLastErrorString, void(char*, std::size_t))                           \
  X(create, cudnnCreate, int(dnn::Handle*))                                                      \
  X(set_stream, cudnnSetStream, int(dnn::Handle, StreamHandle))                                  \
  X(create_descriptor, cudnnBackendCreateDescriptor, int(int, void**))                           \
  X(destroy_descriptor, cudnnBackendDestroyDescriptor, int(void*))                               \
  X(set, cudnnBackendSetAttribute, int(void*, int, int, std::int64_t, const void*))              \
  X(get, cudnnBackendGetAttribute, int(void*, int, int, std::int64_t, std::int64_t*, void*))     \
  X(finalize, cudnnBackendFinalize, int(void*))                                                  \
  X(execute, cudnnBackendExecute, int(dnn::Handle, void*, void*))
// clang-format on

NK_CUDNN_CONSTANTS(NK_DECLARE_CONSTANT)

struct Api {
  NK_CUDNN_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Opened on first use. Throws DeviceError with the remedy.
const Api& api();

// Throws MemoryError, UnsupportedError or DeviceError, with cuDNN's own account of the failure.
void check(int status, std::string_view action);

}  // namespace nk::cuda::dnn
