import { type Dtype, dtypes } from "../dtype";
import { type Element, encode } from "../elements";
import { coalesce, type Layout } from "../layout";

export const WORKGROUP_SIZE = 256;
export const PARAMETER_SLOTS = 2048;

/** Elements on the device. Bools may take a byte each, or a word where threads write them singly. */
export interface Stored {
  readonly buffer: GPUBuffer;
  readonly itemBytes: number;
}

export interface StoredView extends Layout {
  readonly stored: Stored;
}

/** The bytes of an element that has at least a word to itself. */
export function wordBytes(dtype: Dtype): number {
  return Math.max(dtypes[dtype].bytes, 4);
}

/** The WGSL type of an element's bits. */
export function bitsType(itemBytes: number): string {
  return itemBytes === 8 ? "vec2u" : "u32";
}

function loadExpression(array: string, itemBytes: number): string {
  if (itemBytes >= 4) return `${array}[i]`;
  const perWord = 4 / itemBytes;
  const width = itemBytes * 8;
  return `(${array}[i / ${perWord}u] >> (i % ${perWord}u * ${width}u)) & ${2 ** width - 1}u`;
}

/**
 * Collects a shader's bindings and parameters, and gives WGSL expressions for them. Sizes and values
 * become parameters and stay out of the text, because a new pipeline costs about 60 ms.
 */
export class Kernel {
  readonly inputs: Stored[] = [];
  readonly outputs: Stored[] = [];
  /** The first slot holds a zero that the compiler cannot see, and the dispatch's first group. */
  private readonly slots: number[][] = [[]];
  private readonly views: { slot: number; layout: Layout }[] = [];

  /** A vec4u of up to four integers. */
  vector(values: readonly number[]): string {
    return `params[${this.slots.push([...values]) - 1}]`;
  }

  number(value: number): string {
    return `${this.vector([value])}.x`;
  }

  constant(dtype: Dtype, value: Element): string {
    const words = new Uint32Array(2);
    new Uint8Array(words.buffer).set(encode(dtype, [value]));
    return `${this.vector([...words])}.${dtypes[dtype].bytes === 8 ? "xy" : "x"}`;
  }

  /** The buffer position of the layout's element with this row-major number. */
  position(layout: Layout, element: string): string {
    this.views.push({ slot: this.slots.length, layout: coalesce([layout])[0] });
    return `locate(${this.vector([])}, ${element})`;
  }

  load(stored: Stored, position: string): string {
    if (!this.inputs.includes(stored)) this.inputs.push(stored);
    return `load${this.inputs.indexOf(stored)}(${position})`;
  }

  read(view: StoredView, element: string): string {
    return this.load(view.stored, this.position(view, element));
  }

  /** The name of an array to write. */
  output(stored: Stored): string {
    return `output${this.outputs.push(stored) - 1}`;
  }

  /** The body sees `group`, `local` and `thread`. Further declarations may go beside it. */
  shader(body: string, declarations = ""): string {
    const inputs = this.inputs.map(({ itemBytes }, i) => {
      const type = bitsType(itemBytes);
      return `@group(0) @binding(${1 + i}) var<storage> input${i}: array<${type}>;
        fn load${i}(i: u32) -> ${type} { return ${loadExpression(`input${i}`, itemBytes)}; }`;
    });
    const outputs = this.outputs.map(
      ({ itemBytes }, i) => `@group(0) @binding(${1 + inputs.length + i})
        var<storage, read_write> output${i}: array<${bitsType(itemBytes)}>;`,
    );
    return /* wgsl */ `
      @group(0) @binding(0) var<uniform> params: array<vec4u, ${PARAMETER_SLOTS}>;
      ${[...inputs, ...outputs, declarations].join("\n")}
      @compute @workgroup_size(${WORKGROUP_SIZE})
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
        let group = params[0].y + id.x;
        let thread = group * ${WORKGROUP_SIZE}u + local;
        ${body}
      }`;
  }

  parameters(firstGroup: number): Uint32Array {
    const slots = this.slots.with(0, [0, firstGroup]);
    for (const { slot, layout } of this.views) {
      const { shape, strides, offset } = layout;
      const start = slots.length;
      for (let dim = shape.length - 1; dim > 0; dim--) slots.push([shape[dim], strides[dim]]);
      slots[slot] = [offset, strides[0], start, slots.length];
    }
    const words = new Uint32Array(slots.length * 4);
    slots.forEach((values, slot) => words.set(values, slot * 4));
    return words;
  }
}
