import { formatOfName } from "../protocol";
import { type DiffOptions, diffTensorFiles } from "./diff-tensor-files";

/** The one place that tells what kind of files `diff` was given. */
export async function diff(a: string, b: string, options: DiffOptions): Promise<void> {
  const other = [a, b].find((file) => !formatOfName(file));
  if (other === undefined) return diffTensorFiles(a, b, options);
  throw new Error(`Cannot compare ${other}. Give two .npy, .npz, .safetensors, .pt or .pth files.`);
}
