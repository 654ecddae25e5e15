/** PyTorch's CPU numbers. MT19937 is sequential, so they are drawn on the host. */
import {
  type Floats,
  groupedNormals,
  NORMAL_GROUP,
  normalPair,
  uniforms,
} from "../../kernels/random/cpu-distributions";
import type { Primitives } from "../ops/lowering/builder";
import type { Sampler } from "./sampler";
import type { Mt19937Stream } from "./source";

function nextNormal(stream: Mt19937Stream): number {
  const { spareNormal } = stream;
  const [value, spare] = spareNormal === null ? normalPair(stream.twister) : [spareNormal, null];
  stream.spareNormal = spare;
  return value;
}

export function cpuSampler(stream: Mt19937Stream, p: Primitives): Sampler {
  function entered(values: Floats) {
    const dtype = values instanceof Float64Array ? "float64" : "float32";
    return p.data(dtype, [values.length], new Uint8Array(values.buffer));
  }

  return {
    uniform: ({ count, dtype }, bounds) => entered(uniforms(stream.twister, count, dtype, bounds)),

    normal({ count, dtype, contiguous }, { mean, std }) {
      if (contiguous && count >= NORMAL_GROUP) {
        return p.add(p.mul(entered(groupedNormals(stream.twister, count, dtype)), std), mean);
      }
      const values = dtype === "float64" ? new Float64Array(count) : new Float32Array(count);
      return entered(values.map(() => nextNormal(stream) * std + mean));
    },
  };
}
