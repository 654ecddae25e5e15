import { link } from "./wgsl/library";

const MAX_PIPELINES = 512;
const COMPUTE_STAGE = 0x4;

export interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly bindings: GPUBindGroupLayout;
}

/** Compiled shaders by their text. The least recently used one goes first. */
export class PipelineCache {
  private readonly pipelines = new Map<string, Pipeline>();

  constructor(private readonly device: GPUDevice) {}

  get(shader: string, inputs: number, outputs: number): Pipeline {
    const pipeline = this.pipelines.get(shader) ?? this.compile(shader, inputs, outputs);
    this.pipelines.delete(shader);
    this.pipelines.set(shader, pipeline);
    if (this.pipelines.size > MAX_PIPELINES) {
      const [oldest] = this.pipelines.keys();
      this.pipelines.delete(oldest);
    }
    return pipeline;
  }

  clear(): void {
    this.pipelines.clear();
  }

  private compile(shader: string, inputs: number, outputs: number): Pipeline {
    const types: GPUBufferBindingType[] = [
      "uniform",
      ...Array<GPUBufferBindingType>(inputs).fill("read-only-storage"),
      ...Array<GPUBufferBindingType>(outputs).fill("storage"),
    ];
    const bindings = this.device.createBindGroupLayout({
      entries: types.map((type, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer: { type },
      })),
    });
    const pipeline = this.device.createComputePipeline({
      layout: this.device.createPipelineLayout({ bindGroupLayouts: [bindings] }),
      compute: { module: this.device.createShaderModule({ code: link(shader) }) },
    });
    return { pipeline, bindings };
  }
}
