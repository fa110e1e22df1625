#include "backends/wgpu/runtime/pipelines.h"

#include <span>
#include <vector>

namespace nk::wgpu {
namespace {

constexpr std::size_t kCachedPipelines = 512;

Owned<WGPUBindGroupLayout> create_layout(Context& context,
                                         std::span<const WGPUBufferBindingLayout> buffers) {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  for (const WGPUBufferBindingLayout& buffer : buffers) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = buffer});
  }
  const WGPUBindGroupLayoutDescriptor descriptor{.entryCount = entries.size(),
                                                 .entries = entries.data()};
  Owned<WGPUBindGroupLayout> layout(
      api().DeviceCreateBindGroupLayout(context.device(), &descriptor));
  context.check("lay out a shader's buffers");
  return layout;
}

}  // namespace

Pipelines::Pipelines(Context& context) : context_(context), cache_(kCachedPipelines) {
  const WGPUBufferBindingLayout uniform{.type = WGPUBufferBindingType_Uniform,
                                        .hasDynamicOffset = 1,
                                        .minBindingSize = kMaxParameterBytes};
  uniform_layout_ = create_layout(context, {&uniform, 1});
}

std::shared_ptr<const Pipeline> Pipelines::get(const std::string& key, const Signature& signature,
                                               const std::function<std::string()>& source) {
  std::unique_lock lock(mutex_);
  if (const auto* cached = cache_.find(key)) return *cached;
  lock.unlock();
  auto pipeline = std::make_shared<const Pipeline>(compile(signature, source()));
  lock.lock();
  cache_.insert(key, pipeline);
  return pipeline;
}

Pipeline Pipelines::compile(const Signature& signature, const std::string& source) {
  WGPUShaderSourceWGSL wgsl{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                            .code = to_wgpu(source)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &wgsl.chain};
  // Our shaders check their own bounds, and wgpu's counters in loops keep drivers from unrolling.
  const Owned<WGPUShaderModule> module(api().DeviceCreateShaderModuleTrusted(
      context_.device(), &module_descriptor, WGPUShaderRuntimeChecks_None));
  context_.check("compile a shader");

  const std::array groups{buffer_layout(signature), uniform_layout()};
  const WGPUPipelineLayoutDescriptor layout_descriptor{
      .bindGroupLayoutCount = signature.immediate_bytes > 0 ? 1U : 2U,
      .bindGroupLayouts = groups.data(),
      .immediateSize = signature.immediate_bytes};
  const Owned<WGPUPipelineLayout> layout(
      api().DeviceCreatePipelineLayout(context_.device(), &layout_descriptor));
  const WGPUComputePipelineDescriptor descriptor{
      .layout = layout.get(), .compute = {.module = module.get(), .entryPoint = to_wgpu("main")}};
  Owned<WGPUComputePipeline> handle(
      api().DeviceCreateComputePipeline(context_.device(), &descriptor));
  context_.check("build a pipeline");
  return {signature, groups[0], std::move(handle)};
}

WGPUBindGroupLayout Pipelines::buffer_layout(const Signature& signature) {
  const std::scoped_lock lock(mutex_);
  Owned<WGPUBindGroupLayout>& layout = buffer_layouts_[{signature.writable, signature.read_only}];
  if (!layout) {
    // Stating a size that every block has spares wgpu a check at each dispatch.
    constexpr std::uint64_t kSmallestBlock = 64;
    std::vector<WGPUBufferBindingLayout> buffers(
        signature.writable + signature.read_only,
        {.type = WGPUBufferBindingType_ReadOnlyStorage, .minBindingSize = kSmallestBlock});
    for (std::size_t i = 0; i < signature.writable; ++i) {
      buffers[i].type = WGPUBufferBindingType_Storage;
    }
    layout = create_layout(context_, buffers);
  }
  return layout.get();
}

}  // namespace nk::wgpu
