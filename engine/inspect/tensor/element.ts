import { type Dtype, isFloat } from "../../../kernels/dtype";
import { decode, denseBytes } from "../../../kernels/elements";
import { floatFormats } from "../../../kernels/float-format";
import type { ElementDetail } from "../../protocol";
import { elementText } from "../number-text";
import type { TensorSource } from "../tensor-source";
import { checkCoordinates } from "./ranges";

function fieldsOf(dtype: Dtype, littleEndian: Uint8Array): ElementDetail["fields"] {
  const octets = Array.from(littleEndian, (byte) => byte.toString(2).padStart(8, "0"));
  const bits = octets.toReversed().join("");
  if (!isFloat(dtype)) return [{ label: "bits", bits }];
  const mantissaStart = 1 + floatFormats[dtype].exponentBits;
  return [
    { label: "sign", bits: bits.slice(0, 1) },
    { label: "exponent", bits: bits.slice(1, mantissaStart) },
    { label: "mantissa", bits: bits.slice(mantissaStart) },
  ];
}

export function elementAt(source: TensorSource, at: readonly number[]): ElementDetail {
  const { dtype, shape } = source;
  checkCoordinates(shape, at);
  const bytes = denseBytes(source.read(at.map((start) => ({ start, step: 1, count: 1 }))));
  return { text: elementText(decode(dtype, bytes)[0], dtype), fields: fieldsOf(dtype, bytes) };
}
